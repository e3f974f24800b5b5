"""A recurrent layer for decoding: one token at a time, with nothing kept for a backward pass.

With a batch of one, the time goes on reading the weights and on Python's own overhead. So the
weights are stacked once, and each step is a single product: a = [x, 1, h] @ W.
"""

from scratchnn.backend import Array, stacked, xp
from scratchnn.layers.affine import affine
from scratchnn.layers.cell import State
from scratchnn.layers.gates import Gates
from scratchnn.layers.recurrent import TimeRecurrent


class Stepper:
    """For N rows, with the layer's weights as they are now. The layer itself is left alone."""

    def __init__(self, layer: TimeRecurrent, N: int) -> None:
        Wx, Wh, b = layer.params
        self.cell, D = layer.cell, len(Wx)
        z = xp.ones((N, D + 1 + len(Wh)), Wh.dtype, "F")
        W = stacked(Wx, b[None], Wh)
        self.x, h = z[:, :D], z[:, D + 1 :]
        self.products = [
            Gates(None, None, None, h, None, None, (z, W[:, c])) for c in layer.columns
        ]

    def __call__(self, x: Array, state: State) -> State:
        self.x[...] = x
        return self.cell.forward(self.products, state)[0]


class TokenStepper:
    """The same for the lowest layer, if the vocabulary is small: x @ Wx + b is looked up by id."""

    def __init__(self, layer: TimeRecurrent, N: int, every_x: Array) -> None:
        Wx, Wh, b = layer.params
        self.cell, self.table = layer.cell, affine(every_x, Wx, b)  # (V, gates·H)
        self.ready, h = xp.empty((N, len(b)), b.dtype, "F"), xp.empty((N, len(Wh)), b.dtype, "F")
        self.products = [
            Gates(stacked(Wh[:, c]), None, None, h, None, self.ready[:, c], None)
            for c in layer.columns
        ]

    def __call__(self, ids: Array, state: State) -> State:
        self.ready[...] = self.table.take(ids, axis=0)
        return self.cell.forward(self.products, state)[0]
