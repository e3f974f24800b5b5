"""Rotary positions (RoPE): we turn each query and key by an angle that grows with its position.

A head's d numbers form d/2 pairs: x1 is its first half and x2 its second half. At position t,
pair k is turned by the angle  t * base ** (-2k / d):

    y1 = x1 * cos - x2 * sin
    y2 = x2 * cos + x1 * sin

The dot product of two turned vectors depends only on the difference between their angles. So an
attention score depends on how far apart two tokens are, and not on where in the text they are.
"""

from typing import Any

import numpy as np

from scratchnn.backend import Array, concatenate, fused, to_device
from scratchnn.errors import InputError
from scratchnn.layers.base import Layer


@fused
def rotate(x: Array, cos: Array, sin: Array) -> Array:
    half = x.shape[-1] // 2
    x1, x2 = x[..., :half], x[..., half:]
    return concatenate(x1 * cos - x2 * sin, x2 * cos + x1 * sin)


class Rotary(Layer):
    """Maps (N, T, heads·d) to the same shape. `start` is the position of the first step.

    It has no weights and needs no cache, so all the blocks of a model can share one.
    """

    compiled = True

    def __init__(
        self, head_size: int, context: int, base: float = 10_000.0, *, dtype: Any = "float32"
    ) -> None:
        if head_size % 2:
            raise InputError(f"rotary positions need heads of an even width, not {head_size}")
        speeds = base ** (-np.arange(0, head_size, 2) / head_size)
        angles = np.arange(context)[:, None, None] * speeds  # (context, 1, d/2)
        self.cos, self.sin = to_device(np.cos(angles), dtype), to_device(np.sin(angles), dtype)

    def forward(self, xs: Array, start: int = 0) -> Array:
        heads, cos, sin = self._with_angles(xs, start)
        return rotate(heads, cos, sin).reshape(xs.shape)

    def backward(self, dout: Array, start: int = 0) -> Array:
        """The transpose of a rotation is the rotation back, by the opposite angle."""
        heads, cos, sin = self._with_angles(dout, start)
        return rotate(heads, cos, -sin).reshape(dout.shape)

    def step(self, xs: Array, position: int | None) -> tuple[Array, int]:
        """The state is the number of steps read so far."""
        return self.forward(xs, position or 0), (position or 0) + xs.shape[1]

    def _with_angles(self, xs: Array, start: int) -> tuple[Array, Array, Array]:
        """Return xs as (N, T, heads, d), and the cosines and sines for its steps, (T, 1, d/2)."""
        (N, T, _), (context, _, half) = xs.shape, self.cos.shape
        if start + T > context:
            raise InputError(
                f"{start + T:,} tokens are more than the model's context of {context:,}"
            )
        heads = to_device(xs).ravel().reshape(N, T, -1, 2 * half)
        return heads, self.cos[start : start + T], self.sin[start : start + T]
