"""The fully connected layer: y = x @ W + b.

`@fused` lets the back end compile a function. Read on as if it were not there.
"""

from scratchnn.backend import Array, fused, matmul
from scratchnn.layers.base import Layer, expect_shape, rows


@fused
def affine(x: Array, W: Array, b: Array) -> Array:
    return x @ W + b  # (N, D) @ (D, H) + (H,)


@fused
def affine_backward(x: Array, W: Array, dy: Array, dW: Array, db: Array) -> Array:
    """Fill dW and db, and return dx."""
    dW[...] = x.T @ dy  # W served every row, so its gradient is a sum over the rows
    db[...] = dy.sum(axis=0)
    return dy @ W.T


class Affine(Layer):
    """(N, D) -> (N, H)."""

    def __init__(self, W: Array, b: Array) -> None:
        super().__init__(W, b)
        expect_shape("W", W, "D", "H")
        expect_shape("b", b, W.shape[1])

    def forward(self, x: Array) -> Array:
        W, b = self.params
        x = self._take("x", x, "N", len(W))
        self.remember(x)
        return affine(x, W, b)

    def backward(self, dout: Array) -> Array:
        (W, b), (x,) = self.params, self.recall()
        return affine_backward(x, W, self._take("dout", dout, len(x), len(b)), *self.grads)


class TimeAffine(Affine):
    """(N, T, D) -> (N, T, H): the same Affine at every time step."""

    def forward(self, xs: Array) -> Array:
        W, b = self.params
        xs = self._take("xs", xs, "N", "T", len(W))
        self.remember(xs)
        return affine(rows(xs), W, b).reshape(*xs.shape[:2], -1)

    def backward(self, dout: Array) -> Array:
        (W, b), (xs,) = self.params, self.recall()
        dout = self._take("dout", dout, *xs.shape[:2], len(b))
        return affine_backward(rows(xs), W, rows(dout), *self.grads).reshape(xs.shape)


class MatMul(Layer):
    """(N, D) -> (N, H): y = x @ W, with no bias."""

    def __init__(self, W: Array) -> None:
        super().__init__(W)
        expect_shape("W", W, "D", "H")

    def forward(self, x: Array) -> Array:
        (W,) = self.params
        x = self._take("x", x, "N", len(W))
        self.remember(x)
        return matmul(x, W)

    def backward(self, dout: Array) -> Array:
        (W,), (dW,), (x,) = self.params, self.grads, self.recall()
        dout = self._take("dout", dout, len(x), W.shape[1])
        matmul(x.T, dout, out=dW)
        return matmul(dout, W.T)
