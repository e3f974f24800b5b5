"""Attention takes no notice of order, so we add to each token a vector that tells its position."""

from typing import Any, Self

from scratchnn.backend import Array
from scratchnn.errors import InputError
from scratchnn.layers.base import Layer
from scratchnn.layers.initial_weights import normal
from scratchnn.layers.mode import keeps_cache
from scratchnn.layers.shapes import expect_shape


class Positions(Layer):
    """Adds row t of W to step t of (N, T, D). W is (context, D), and is learned."""

    compiled = True

    def __init__(self, W: Array) -> None:
        super().__init__(W)
        expect_shape("W", W, "context", "D")

    @classmethod
    def from_sizes(cls, context: int, D: int, *, dtype: Any = "float32") -> Self:
        return cls(normal(context, D, dtype, std=0.1))

    def step(self, xs: Array, position: int | None) -> tuple[Array, int]:
        """The state is the number of steps read so far. `forward` runs this from position 0."""
        (W,) = self.params
        xs = self.check_input("xs", xs, "N", "T", W.shape[1])
        start = position or 0
        stop = start + xs.shape[1]
        if stop > len(W):
            raise InputError(f"{stop:,} tokens are more than the model's context of {len(W):,}")
        if keeps_cache():
            self.cache = xs.shape, start, stop
        return xs + W[start:stop], stop

    def backward(self, dout: Array) -> Array:
        self.check_cache()
        (dW,), (shape, start, stop) = self.grads, self.cache
        dout = self.check_input("dout", dout, *shape)
        if not self.frozen:
            dW.fill(0)
            dW[start:stop] = dout.sum(axis=0)
        return dout
