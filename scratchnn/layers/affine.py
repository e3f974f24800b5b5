"""The fully connected layer: y = x @ W + b."""

from scratchnn.backend import Array, add_in_place, matmul, xp
from scratchnn.layers.base import Layer, as_rows, as_sequence, expect_shape


class MatMul(Layer):
    """(N, D) -> (N, H): y = x @ W."""

    def __init__(self, W: Array) -> None:
        super().__init__(W)
        expect_shape("W", W, "D", "H")

    def forward(self, x: Array) -> Array:
        (W,) = self.params
        self.cache = x = self._take("x", x, "N", len(W))
        return matmul(x, W)

    def backward(self, dout: Array) -> Array:
        (W,), x = self.params, self._cached()
        dout = self._take("dout", dout, len(x), W.shape[1])
        matmul(x.T, dout, out=self.grads[0])
        return matmul(dout, W.T)


def affine(x: Array, W: Array, b: Array, order: str = "C") -> Array:
    y = matmul(x, W, order=order)  # (N, D) @ (D, H)
    add_in_place(y, b[None])
    return y


def affine_backward(
    x: Array, W: Array, dy: Array, dW: Array, db: Array, scale: Array = None
) -> Array:
    """Fill dW = x.T @ dy and db = the sum of dy's rows, and return dx = dy @ W.T.

    `scale`, (N, 1), multiplies the rows of `dy`. Where `dy` is as wide as a vocabulary, it is
    cheaper to apply it to x and dx instead.
    """
    if scale is not None and dy.shape[1] < 2 * x.shape[1]:
        dy, scale = dy * scale, None
    dx = matmul(dy, W.T, out=xp.empty_like(x))
    if scale is None:
        scale = xp.ones((len(x), 1), x.dtype)
    else:
        x = x * scale
        dx *= scale
    matmul(x.T, dy, out=dW)
    matmul(scale.T, dy, out=db[None])  # the sum of the rows, faster than sum(axis=0)
    return dx


class Affine(Layer):
    """(N, D) -> (N, H): y = x @ W + b."""

    def __init__(self, W: Array, b: Array) -> None:
        super().__init__(W, b)
        expect_shape("W", W, "D", "H")
        expect_shape("b", b, W.shape[1])

    def forward(self, x: Array) -> Array:
        W, b = self.params
        self.cache = x = self._take("x", x, "N", len(W))
        return affine(x, W, b)

    def backward(self, dout: Array) -> Array:
        (W, b), x = self.params, self._cached()
        return affine_backward(x, W, self._take("dout", dout, len(x), len(b)), *self.grads)


class TimeAffine(Affine):
    """(N, T, D) -> (N, T, H): the same Affine at every time step."""

    def forward(self, xs: Array) -> Array:
        xs = self._take("xs", xs, "N", "T", len(self.params[0]))
        self._shape = xs.shape[:2]
        return as_sequence(super().forward(as_rows(xs)), len(xs))

    def backward(self, dout: Array) -> Array:
        self._cached()
        dout = self._take("dout", dout, *self._shape, len(self.params[1]))
        return as_sequence(super().backward(as_rows(dout)), len(dout))
