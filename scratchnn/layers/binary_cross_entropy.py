"""The loss for a yes-or-no answer.

y = sigmoid(x)        loss = mean(-t log(y) - (1 - t) log(1 - y))        dx = (y - t) / N
"""

import numpy as np

from scratchnn.backend import Array, to_cpu, to_device, xp
from scratchnn.errors import InputError
from scratchnn.layers.activations import sigmoid
from scratchnn.layers.base import Layer
from scratchnn.layers.indices import is_checked, refuse_if_any
from scratchnn.layers.mode import keeps_cache


class SigmoidWithLoss(Layer):
    """Maps scores, (N,), and labels of 0 or 1, (N,), to the mean loss."""

    compiled = True

    def forward(self, x: Array, t: Array) -> Array:
        if not is_checked():
            labels = to_cpu(t)
            refuse_if_any((labels < 0) | (labels > 1), labels, "labels must lie between 0 and 1")
        x, t = to_device(x), to_device(t)
        if x.size != t.size:
            raise InputError(f"SigmoidWithLoss: scores {x.shape} and labels {t.shape} do not match")
        t = t.reshape(x.shape).astype(np.result_type(x.dtype, np.float32))
        if keeps_cache():
            self.cache = x, t
        return (xp.logaddexp(0, x) - t * x).mean()  # the formula above, written to avoid log(0)

    def backward(self, dout: float = 1) -> Array:
        self.check_cache()
        x, t = self.cache
        return (sigmoid(x) - t) * (dout / x.size)
