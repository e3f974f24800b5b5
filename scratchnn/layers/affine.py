"""The fully connected layer: y = x @ W + b.

`@fused` and `compiled = True` only make the code faster. Read on as if they were not there.
"""

from typing import Any, Self

from scratchnn.backend import Array, fused, matmul, xp
from scratchnn.layers.base import Layer
from scratchnn.layers.initial_weights import normal
from scratchnn.layers.mode import keeps_cache
from scratchnn.layers.shapes import expect_shape, rows


@fused
def affine(x: Array, W: Array, b: Array) -> Array:
    return x @ W + b  # (N, D) @ (D, H) + (H,)


@fused
def affine_backward(x: Array, W: Array, dy: Array, dW: Array, db: Array) -> Array:
    """Fill dW and db, and return dx."""
    dW[...] = x.T @ dy  # every row used W, so its gradient is a sum over the rows
    db[...] = dy.sum(axis=0)
    return dy @ W.T


class Affine(Layer):
    """Maps (N, D) to (N, H). W is (D, H) and b is (H,)."""

    compiled = pointwise = True
    leading_axes: tuple[str, ...] = ("N",)

    def __init__(self, W: Array, b: Array) -> None:
        super().__init__(W, b)
        expect_shape("W", W, "D", "H")
        expect_shape("b", b, W.shape[1])

    @classmethod
    def from_sizes(cls, D: int, H: int, *, dtype: Any = "float32") -> Self:
        return cls(normal(D, H, dtype), xp.zeros(H, dtype))

    def forward(self, x: Array) -> Array:
        W, b = self.params
        x = self.check_input("x", x, *self.leading_axes, len(W))
        if keeps_cache():
            self.cache = x
        return affine(x, W, b)

    def backward(self, dout: Array) -> Array:
        self.check_cache()
        (W, b), x = self.params, self.cache
        dy = rows(self.check_input("dout", dout, *x.shape[:-1], len(b)))
        dx = matmul(dy, W.T) if self.frozen else affine_backward(rows(x), W, dy, *self.grads)
        return dx.reshape(x.shape)


class TimeAffine(Affine):
    """Maps (N, T, D) to (N, T, H), with the same weights at every time step."""

    leading_axes = ("N", "T")


@fused
def linear(x: Array, W: Array) -> Array:
    return x @ W


class MatMul(Layer):
    """Maps (N, D) to (N, H) by y = x @ W, with no bias."""

    compiled = pointwise = True
    leading_axes: tuple[str, ...] = ("N",)

    def __init__(self, W: Array) -> None:
        super().__init__(W)
        expect_shape("W", W, "D", "H")

    @classmethod
    def from_sizes(cls, D: int, H: int, *, dtype: Any = "float32") -> Self:
        return cls(normal(D, H, dtype))

    def forward(self, x: Array) -> Array:
        (W,) = self.params
        x = self.check_input("x", x, *self.leading_axes, len(W))
        if keeps_cache():
            self.cache = x
        return linear(x, W)

    def backward(self, dout: Array) -> Array:
        self.check_cache()
        (W,), (dW,), x = self.params, self.grads, self.cache
        dy = rows(self.check_input("dout", dout, *x.shape[:-1], W.shape[1]))
        if not self.frozen:
            matmul(rows(x).T, dy, out=dW)
        return matmul(dy, W.T).reshape(x.shape)


class TimeMatMul(MatMul):
    """Maps (N, T, D) to (N, T, H), with the same matrix at every time step and no bias."""

    leading_axes = ("N", "T")


def time_linear(W: Array, b: Array | None) -> TimeAffine | TimeMatMul:
    """The layer for xs @ W + b, where the bias may be None."""
    return TimeMatMul(W) if b is None else TimeAffine(W, b)
