"""Recurrent layers on top of one another."""

from collections.abc import Sequence
from typing import Any

from scratchnn.backend import Array, add
from scratchnn.errors import InputError
from scratchnn.layers.base import Layer
from scratchnn.layers.cell import State
from scratchnn.layers.dropout import TimeDropout
from scratchnn.layers.sequential import check_layers
from scratchnn.layers.stepping import carried_state, run_step


class TimeStack(Layer):
    """Maps (N, T, D) to (N, T, H). Each layer reads the output of the one below, after dropout.

    With `residual`, a layer's input is added to its output, which lets the gradient go round the
    layer. D and H must then be equal.
    """

    compiled = True

    def __init__(
        self,
        layers: Sequence[Any],
        dropout_ratio: float = 0.0,
        *,
        variational: bool = False,
        residual: bool = False,
    ) -> None:
        check_layers(layers)
        if len(set(map(id, layers))) < len(layers):
            raise InputError(
                "a layer is in the stack twice: make two, and give them the same weights"
            )
        self.layers = list(layers)
        self.dropouts = [TimeDropout(dropout_ratio, variational=variational) for _ in layers]
        self.residual = residual

    def forward(self, xs: Array, *, lengths: Array | None = None, **for_lowest: Any) -> Array:
        """Every layer gets `lengths`. Only the lowest gets other options, such as `peek`."""
        if self.residual and for_lowest.get("repeat"):
            raise InputError("a residual stack adds its input to each step: use a RepeatVector")
        for_all = {} if lengths is None else {"lengths": lengths}
        for dropout, layer in zip(self.dropouts, self.layers, strict=True):
            hs = layer.forward(dropout.forward(xs), **for_all, **for_lowest)
            xs, for_lowest = add(hs, xs) if self.residual else hs, {}
        return xs

    def backward(self, dhs: Any, *, dstate: State = ()) -> Array:
        """`dstate` is the gradient of the top layer's last state. With it, `dhs` may be None."""
        for_top = {"dstate": dstate} if dstate else {}
        for dropout, layer in zip(self.dropouts[::-1], self.layers[::-1], strict=True):
            dxs = dropout.backward(layer.backward(dhs, **for_top))
            dhs, for_top = add(dxs, dhs) if self.residual and dhs is not None else dxs, {}
        return dhs

    def step(self, xs: Array, states: Any, **for_lowest: Any) -> tuple[Array, list[Any]]:
        """The state of a stack is the list of its layers' states."""
        states, next_states = states or [None] * len(self.layers), []
        for dropout, layer, state in zip(self.dropouts, self.layers, states, strict=True):
            hs, state = run_step(layer, dropout.forward(xs), state, **for_lowest)
            xs, for_lowest = add(hs, xs) if self.residual else hs, {}
            next_states.append(state)
        return xs, next_states

    def carried_state(self) -> list[Any]:
        return [carried_state(layer) for layer in self.layers]

    # A stack can take the place of one layer: a state goes in at the bottom and comes out on top.

    def set_state(self, h: Array, c: Array | None = None) -> None:
        self.reset_state()
        self.layers[0].set_state(*([h] if c is None else [h, c]))

    def reset_state(self) -> None:
        for layer in self.layers:
            layer.reset_state()

    @property
    def stateful(self) -> bool:
        return all(layer.stateful for layer in self.layers)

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
