"""From one vector to a sequence."""

from scratchnn.backend import Array, xp
from scratchnn.layers.base import Layer


def repeat(x: Array, T: int) -> Array:
    """(N, H) -> (N, T, H), as a view."""
    return xp.broadcast_to(x[:, None], (len(x), T, x.shape[1]))


class RepeatVector(Layer):
    """(N, H) -> (N, T, H): the same vector at each of `steps` time steps."""

    def __init__(self, steps: int) -> None:
        super().__init__()
        self.steps = steps

    def forward(self, x: Array) -> Array:
        return repeat(self._take("x", x, "N", "H"), self.steps).copy()

    def backward(self, dout: Array) -> Array:
        return self._take("dout", dout, "N", self.steps, "H").sum(axis=1)
