"""Standardising real numbers, so that a network sees each feature with mean 0 and variance 1.

Its gates saturate on inputs in the hundreds, and its outputs would take very long to grow so large.
"""

from typing import Any

import numpy as np

from scratchnn.backend import Array, to_cpu, to_device, xp
from scratchnn.layers.base import Layer
from scratchnn.layers.shapes import expect_shape


class Standardize(Layer):
    """y = (x - mean) / std, for each feature along the last axis.

    The mean and std are measured by `fit_once`, and never trained. They are frozen weights, so that
    whatever saves a model's weights saves them too. Until they are measured, the std is 0.
    """

    compiled = pointwise = always_frozen = True

    def __init__(self, features: int, dtype: Any = "float32", *, measured: bool = True) -> None:
        """Unless it is to be `measured`, the layer changes nothing."""
        super().__init__(xp.zeros(features, dtype), xp.full(features, float(not measured), dtype))
        self.freeze()

    def fit_once(self, x: Any) -> None:
        """Measure the mean and std of `x`, unless they are known already."""
        mean, std = self.params
        if to_cpu(std).all():
            return
        x = to_cpu(x)
        if len(mean) > 1:
            expect_shape("the data", x, *x.shape[:-1], len(mean))
        x = x.reshape(-1, len(mean))
        is_constant = x.min(axis=0) == x.max(axis=0)
        mean[...] = to_device(x.mean(axis=0, dtype=np.float64), mean.dtype)
        std[...] = to_device(np.where(is_constant, 1, x.std(axis=0, dtype=np.float64)), std.dtype)

    def _std(self) -> Array:
        std = self.params[1]
        return xp.where(std > 0, std, std + 1)

    def forward(self, x: Array) -> Array:
        mean = self.params[0]
        x = to_device(x)
        return (self.check_input("x", x, *x.shape[:-1], len(mean)) - mean) / self._std()

    def backward(self, dout: Array) -> Array:
        return to_device(dout) / self._std()

    def undo(self, y: Array) -> Array:
        return y * self._std() + self.params[0]
