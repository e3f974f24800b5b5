"""Turning one vector into a sequence."""

from scratchnn.backend import Array, xp
from scratchnn.layers.base import Layer


def repeat(x: Array, T: int) -> Array:
    """Repeat (N, H) to make (N, T, H). The result is a view, which takes no more memory."""
    return xp.broadcast_to(x[:, None], (len(x), T, x.shape[1]))


class RepeatVector(Layer):
    """Maps (N, H) to (N, T, H), with the same vector at each of `steps` time steps."""

    compiled = True

    def __init__(self, steps: int) -> None:
        self.steps = steps

    def forward(self, x: Array) -> Array:
        return repeat(self.check_input("x", x, "N", "H"), self.steps).copy()

    def backward(self, dout: Array) -> Array:
        return self.check_input("dout", dout, "N", self.steps, "H").sum(axis=1)
