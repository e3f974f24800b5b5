"""Attention takes no notice of order, so each token is told its place."""

from scratchnn.backend import Array, xp
from scratchnn.errors import InputError
from scratchnn.layers.base import expect_shape
from scratchnn.layers.state import Carrier


class Positions(Carrier):
    """(N, T, D) -> (N, T, D): adds row t of W, (context, D), at step t. W is learned."""

    state_grows = True

    def __init__(self, W: Array) -> None:
        super().__init__(W)
        expect_shape("W", W, "context", "D")

    def forward(self, xs: Array) -> Array:
        (W,) = self.params
        xs = self._take("xs", xs, "N", "T", W.shape[1])
        start = self.resumed[0].shape[1] if self.resumed else 0
        stop = start + xs.shape[1]
        if stop > len(W):
            raise InputError(f"{stop:,} tokens are more than the model's context of {len(W):,}")
        self.state = [xp.zeros((len(xs), stop), bool)]  # its width is the number of steps so far
        self.remember(xs.shape)
        return xs + W[start:stop]

    def backward(self, dout: Array) -> Array:
        (dW,), (shape,) = self.grads, self.recall()
        dout = self._take("dout", dout, *shape)
        dW[: shape[1]], dW[shape[1] :] = dout.sum(axis=0), 0
        return dout
