"""Dropout: in training, we zero a random share of the units and scale up the others.

The scaling keeps the mean as it was, so nothing has to be done when the model is used.
"""

from typing import Any

import numpy as np

from scratchnn.backend import Array, fused, random_generator, to_device
from scratchnn.errors import InputError
from scratchnn.layers.base import Layer
from scratchnn.layers.mode import is_training, keeps_cache


@fused
def _mask(draws: Array, ratio: float) -> Array:
    return (draws >= ratio) * np.float32(1 / (1 - ratio))


@fused
def _masked(x: Array, mask: Array) -> Array:
    return x * mask


class Dropout(Layer):
    """Works on any shape. As in the book, `train_flg = False` switches this one layer off."""

    compiled = pointwise = True
    train_flg = True

    def __init__(self, dropout_ratio: float = 0.5) -> None:
        if not 0 <= dropout_ratio < 1:
            raise InputError(f"a dropout ratio is at least 0 and below 1, not {dropout_ratio}")
        self.dropout_ratio = dropout_ratio
        self.generator: Any = None  # made at first use, so that the initial weights stay the same

    def draw_mask(self, shape: tuple[int, ...], dtype: Any) -> Array | None:
        """The mask is 0 for a dropped unit and 1 / (1 - ratio) for the others. None drops none."""
        if self.dropout_ratio == 0 or not (is_training() and self.train_flg):
            return None
        if self.generator is None:
            self.generator = random_generator()
        mask = _mask(self.generator.random(shape, dtype=np.float32), float(self.dropout_ratio))
        return to_device(mask, np.result_type(dtype, np.float32))

    def _mask_shape(self, x: Array) -> tuple[int, ...]:
        return tuple(x.shape)

    def forward(self, x: Array, train_flg: bool = True) -> Array:
        x = to_device(x)
        mask = self.draw_mask(self._mask_shape(x), x.dtype) if train_flg else None
        if keeps_cache():
            self.cache = (mask,)
        return x if mask is None else _masked(x, mask)

    def backward(self, dout: Array) -> Array:
        if self.dropout_ratio == 0:
            return to_device(dout)
        self.check_cache()
        (mask,) = self.cache
        return to_device(dout) if mask is None else _masked(to_device(dout), mask)


class TimeDropout(Dropout):
    """Dropout for (N, T, D). If it is `variational`, a row loses the same units at every step."""

    compiled = True

    def __init__(self, dropout_ratio: float = 0.5, *, variational: bool = False) -> None:
        super().__init__(dropout_ratio)
        self.variational = variational

    def _mask_shape(self, x: Array) -> tuple[int, ...]:
        return (len(x), 1, x.shape[2]) if self.variational else tuple(x.shape)
