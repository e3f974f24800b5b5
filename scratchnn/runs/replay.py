"""A training step as a CUDA graph."""

from collections.abc import Callable
from typing import Any

from scratchnn.backend import Array
from scratchnn.backend.replay import Replayed
from scratchnn.layers.children import walk
from scratchnn.layers.indices import already_checked
from scratchnn.layers.stateful import stateful_layers


class ReplayedTraining:
    """`function` takes a checked batch through `model`, and returns the loss.

    A graph sees only its arguments, so the carried states go in with the batch and come out with
    the loss.
    """

    def __init__(self, function: Callable[..., Array], model: Any) -> None:
        self.function, self.layers, self.stateful = function, walk(model), stateful_layers(model)
        self.graphs = Replayed(self._with_states)

    def __call__(self, *batch: Array) -> Array:
        loss, states = self.graphs([layer.state for layer in self.stateful], *batch)
        self._hand_out(states)
        return loss

    def _with_states(self, states: Any, *batch: Array) -> tuple[Array, Any]:
        self._hand_out(states)
        with already_checked():
            loss = self.function(*batch)
        for layer in self.layers:
            layer.cache = None  # later replays will overwrite this memory
        return loss, [layer.state for layer in self.stateful]

    def _hand_out(self, states: Any) -> None:
        for layer, state in zip(self.stateful, states, strict=True):
            layer.state = state
