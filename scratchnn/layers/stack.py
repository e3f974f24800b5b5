"""Recurrent layers on top of one another."""

from collections.abc import Sequence
from typing import Any

from scratchnn.backend import Array, add
from scratchnn.errors import InputError
from scratchnn.layers.cell import State
from scratchnn.layers.composite import Composite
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
        if len(set(map(id, layers))) < len(layers):
            raise InputError(
                "a layer is in the stack twice: make two, and give them the same weights"
            )
        super().__init__(*layers)
        self.dropouts = [TimeDropout(dropout_ratio, variational=variational) for _ in layers]
        self.residual = residual

    def forward(self, xs: Array, *, lengths: Array | None = None, **lowest: Any) -> Array:
        """Only the lowest layer gets `peek` or `repeat`."""
        if self.residual and lowest.get("repeat"):
            raise InputError("a residual stack adds its input to each step: use a RepeatVector")
        for dropout, layer in zip(self.dropouts, self.layers, strict=True):
            hs = layer.forward(dropout.forward(xs), lengths=lengths, **lowest)
            xs, lowest = add(hs, xs) if self.residual else hs, {}
        return xs

    def backward(self, dhs: Any, *, dstate: State = ()) -> Array:
        """`dstate` is the gradient of the top layer's last state; `dhs` may then be None."""
        for dropout, layer in zip(self.dropouts[::-1], self.layers[::-1], strict=True):
            dxs = dropout.backward(layer.backward(dhs, dstate=dstate))
            dhs, dstate = add(dxs, dhs) if self.residual and dhs is not None else dxs, ()
        return dhs

    # A stack stands in for one layer: a state goes in at the bottom, and comes out at the top.

    def set_state(self, h: Array, c: Array | None = None) -> None:
        self.reset_state()
        self.layers[0].set_state(h, c)

    def reset_state(self) -> None:
        for layer in self.layers:
            layer.reset_state()

    @property
    def stateful(self) -> bool:
        return all(getattr(layer, "stateful", False) for layer in self.layers)

    @stateful.setter
    def stateful(self, stateful: bool) -> None:
        for layer in self.layers:
            layer.stateful = stateful

    @property
    def h(self) -> Array:
        return self.layers[-1].h

    @property
    def c(self) -> Array | None:
        return self.layers[-1].c

    @property
    def dh(self) -> Array:
        return self.layers[0].dh
