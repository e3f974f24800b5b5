"""The loss for predicting real numbers:  loss = mean((y - t)²),  dy = 2 (y - t) / N."""

import numpy as np

from scratchnn.backend import Array, to_device
from scratchnn.layers.base import Layer
from scratchnn.layers.mode import keeps_cache


class MeanSquaredError(Layer):
    """Maps predictions y and targets t, of one shape, to the mean loss."""

    compiled = True

    def forward(self, y: Array, t: Array) -> Array:
        y = to_device(y)
        t = to_device(t, np.result_type(y.dtype, np.float32))
        error = y - self.check_input("t", t[..., None] if (*t.shape, 1) == y.shape else t, *y.shape)
        if keeps_cache():
            self.cache = error
        return (error * error).mean()

    def backward(self, dout: float = 1) -> Array:
        self.check_cache()
        error = self.cache
        return error * (2 * dout / error.size)
