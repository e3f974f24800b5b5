"""Dropout: in training, zero a random share of the units and scale up the rest to make up."""

from typing import Any

import numpy as np

from scratchnn.backend import Array, random_generator, to_device
from scratchnn.errors import InputError
from scratchnn.layers.base import Layer


class Dropout(Layer):
    def __init__(self, dropout_ratio: float = 0.5) -> None:
        super().__init__()
        if not 0 <= dropout_ratio < 1:
            raise InputError(f"a dropout ratio is at least 0 and below 1, not {dropout_ratio}")
        self.dropout_ratio = dropout_ratio
        self.generator: Any = None  # seeded at first use: it takes no draws from the weights

    def draw_mask(self, shape: tuple[int, ...], dtype: Any) -> Array:
        """0 where a unit is dropped and 1 / (1 - ratio) where it is kept; in Fortran order."""
        if self.generator is None:
            self.generator = random_generator()
        kept = self.generator.random(shape[::-1], dtype=np.float32) >= self.dropout_ratio
        mask = kept.astype(np.result_type(dtype, np.float32))
        mask *= 1 / (1 - self.dropout_ratio)
        return mask.T

    def _mask_shape(self, x: Array) -> tuple[int, ...]:
        return tuple(x.shape)

    def forward(self, x: Array, train_flg: bool = True) -> Array:
        x, self.cache = to_device(x), None
        if not train_flg or self.dropout_ratio == 0:
            return x
        self.cache = self.draw_mask(self._mask_shape(x), x.dtype)
        return x * self.cache

    def backward(self, dout: Array) -> Array:
        return to_device(dout) if self.cache is None else to_device(dout) * self.cache


class TimeDropout(Dropout):
    """(N, T, D) -> (N, T, D). If `variational`, a sequence loses the same units at every step."""

    def __init__(self, dropout_ratio: float = 0.5, *, variational: bool = False) -> None:
        super().__init__(dropout_ratio)
        self.variational = variational
        self.train_flg = True

    def _mask_shape(self, x: Array) -> tuple[int, ...]:
        return (len(x), 1, x.shape[2]) if self.variational else tuple(x.shape)

    def forward(self, xs: Array, train_flg: bool = True) -> Array:
        return super().forward(xs, train_flg and self.train_flg)
