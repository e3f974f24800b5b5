"""A training step as a CUDA graph."""

from collections.abc import Callable
from typing import Any

from scratchnn.backend import Array
from scratchnn.backend.replay import Replayed
from scratchnn.layers.indices import already_checked
from scratchnn.layers.stepping import carriers, put_state
from scratchnn.layers.walk import walk


class ReplayedTraining(Replayed):
    """`function` takes a checked batch through `model`, and returns the loss.

    A graph sees only its arguments, so the carried state goes in with the batch and comes out
    with the loss.
    """

    def __init__(self, function: Callable[..., Array], model: Any) -> None:
        self.stateful = stateful = [layer for layer in carriers(model) if layer.stateful]
        layers = walk(model)

        def with_states(states: Any, *batch: Array) -> tuple[Array, Any]:
            _hand_out(states, stateful)
            with already_checked():
                loss = function(*batch)
            for layer in layers:
                layer.cache = layer.last_pass = None  # replays will reuse this memory
            return loss, [layer.state for layer in stateful]

        super().__init__(with_states)

    def __call__(self, *batch: Array) -> Array:
        loss, states = super().__call__([layer.state for layer in self.stateful], *batch)
        _hand_out(states, self.stateful)
        return loss


def _hand_out(states: Any, layers: list[Any]) -> None:
    for layer, state in zip(layers, states, strict=True):
        put_state(layer, state)
