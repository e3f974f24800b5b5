"""Dropout: in training, zero a random share of the units and scale up the rest to make up."""

from typing import Any

import numpy as np

from scratchnn.backend import Array, fused, random_generator, to_device
from scratchnn.errors import InputError
from scratchnn.layers.base import Layer


@fused
def _mask(draws: Array, ratio: float) -> Array:
    return (draws >= ratio) * np.float32(1 / (1 - ratio))


@fused
def _masked(x: Array, mask: Array) -> Array:
    return x * mask


class Dropout(Layer):
    train_flg = True

    def __init__(self, dropout_ratio: float = 0.5) -> None:
        super().__init__()
        if not 0 <= dropout_ratio < 1:
            raise InputError(f"a dropout ratio is at least 0 and below 1, not {dropout_ratio}")
        self.dropout_ratio = dropout_ratio
        self.generator: Any = None  # made at first use, so it does not change the initial weights

    def draw_mask(self, shape: tuple[int, ...], dtype: Any) -> Array | None:
        """0 where a unit is dropped and 1 / (1 - ratio) where it is kept. None drops nothing."""
        if not self.train_flg or self.dropout_ratio == 0:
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
        self.remember(mask)
        return x if mask is None else _masked(x, mask)

    def backward(self, dout: Array) -> Array:
        (mask,) = self.recall() if self.dropout_ratio else (None,)
        return to_device(dout) if mask is None else _masked(to_device(dout), mask)


class TimeDropout(Dropout):
    """(N, T, D) -> (N, T, D). If `variational`, a sequence loses the same units at every step."""

    def __init__(self, dropout_ratio: float = 0.5, *, variational: bool = False) -> None:
        super().__init__(dropout_ratio)
        self.variational = variational

    def _mask_shape(self, x: Array) -> tuple[int, ...]:
        return (len(x), 1, x.shape[2]) if self.variational else tuple(x.shape)
