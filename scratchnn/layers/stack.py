"""Recurrent layers on top of one another."""

from collections.abc import Sequence
from typing import Any

from scratchnn.backend import Array
from scratchnn.errors import InputError
from scratchnn.layers.base import Composite
from scratchnn.layers.cell import State
from scratchnn.layers.dropout import TimeDropout


class TimeStack(Composite):
    """(N, T, D) -> (N, T, H): each layer reads the hs of the one below, after dropout.

    If `residual`, a layer's input is added to its output, which gives the gradient a way round
    the layer. D and H must then be equal.
    """

    def __init__(
        self,
        layers: Sequence[Any],
        dropout_ratio: float = 0.0,
        *,
        variational: bool = False,
        residual: bool = False,
    ) -> None:
        super().__init__(*layers)
        self.dropouts = [TimeDropout(dropout_ratio, variational=variational) for _ in layers]
        self.residual = residual

    def forward(
        self, xs: Array, *, lengths: Array = None, states: Sequence[State] = (), **lowest: Any
    ) -> Array:
        """`states` has a first state for each layer. Only the lowest gets `peek` or `repeat`."""
        if self.residual and lowest.get("repeat"):
            raise InputError("a residual stack adds its input to each step: use a RepeatVector")
        for k, (dropout, layer) in enumerate(zip(self.dropouts, self.layers, strict=True)):
            options = ({"state": states[k]} if states else {}) | (lowest if k == 0 else {})
            hs = layer.forward(dropout.forward(xs), lengths=lengths, **options)
            xs = hs + xs if self.residual else hs
        return xs

    def backward(self, dhs: Array, *, dstates: Sequence[State] = ()) -> Array:
        """`dstates` has the gradient of each layer's last state; `dhs` may then be None."""
        for k in reversed(range(len(self.layers))):
            dxs = self.layers[k].backward(dhs, dstate=dstates[k] if dstates else ())
            dxs = self.dropouts[k].backward(dxs)
            dhs = dxs + dhs if self.residual and dhs is not None else dxs
        return dhs
