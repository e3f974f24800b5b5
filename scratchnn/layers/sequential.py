"""Layers in a row."""

from collections.abc import Sequence
from typing import Any

from scratchnn.backend import Array
from scratchnn.backend.tape import taped
from scratchnn.errors import InputError
from scratchnn.layers.base import Layer
from scratchnn.layers.book_style import call
from scratchnn.layers.cell import Cell
from scratchnn.layers.stepping import carried_state, run_step


def forward_through(layers: Sequence[Any], xs: Array, lengths: Array | None) -> Array:
    for layer in layers:
        xs = call(layer.forward, xs, lengths=lengths)
    return xs


def backward_through(layers: Sequence[Any], dout: Any) -> Any:
    for layer in reversed(layers):
        dout = layer.backward(dout)
    return dout


def step_through(layers: Sequence[Any], xs: Array, states: Any) -> tuple[Array, Any]:
    """The state of a row of layers is the list of their states, or None if they have none."""
    next_states = []
    for layer, state in zip(layers, states or [None] * len(layers), strict=True):
        xs, state = taped(run_step, layer, xs, state)  # the same as run_step(layer, xs, state)
        next_states.append(state)
    return xs, next_states if any(state is not None for state in next_states) else None


def check_layers(layers: Sequence[Any]) -> None:
    for layer in layers:
        if isinstance(layer, Cell) or (isinstance(layer, type) and issubclass(layer, Cell)):
            raise InputError(
                "a Cell is only one time step, but a layer is needed here. Subclass TimeRecurrent "
                "with the line `cell = MyCell`, and give that"
            )
        if isinstance(layer, type):
            raise InputError(f"{layer.__name__} is a class: build a layer from it, and give that")


class Sequential(Layer):
    """Each layer reads the output of the one before it. It can be indexed like a list."""

    compiled = True

    def __init__(self, *layers: Any) -> None:
        check_layers(layers)
        self.layers = list(layers)

    def forward(self, x: Array, *, lengths: Array | None = None) -> Array:
        return forward_through(self.layers, x, lengths)

    def backward(self, dout: Any) -> Any:
        return backward_through(self.layers, dout)

    def step(self, xs: Array, states: Any) -> tuple[Array, Any]:
        return step_through(self.layers, xs, states)

    def carried_state(self) -> list[Any]:
        return [carried_state(layer) for layer in self.layers]

    def __len__(self) -> int:
        return len(self.layers)

    def __getitem__(self, index: Any) -> Any:
        return self.layers[index]

    def __setitem__(self, index: Any, layer: Any) -> None:
        self.layers[index] = layer
