"""Work on a model, replayed as a CUDA graph where there is a GPU and the model allows it."""

from collections.abc import Callable
from typing import Any

from scratchnn.backend import Array
from scratchnn.backend.graphs import Replayed
from scratchnn.layers.base import Layer
from scratchnn.layers.cell import State
from scratchnn.layers.indices import already_checked
from scratchnn.layers.recurrent import TimeRecurrent
from scratchnn.layers.walk import walk
from scratchnn.models.base import Model


class ReplayedModel(Replayed):
    """`function` takes a checked batch through `model`, and returns an array.

    A graph sees only its arguments, so the carried state goes in with the batch and comes out
    with the result.
    """

    def __init__(self, function: Callable[..., Array], model: Any, optimizer: Any = None) -> None:
        layers = [layer for layer in walk(model) if isinstance(layer, Layer)]
        self.stateful = stateful = [
            x for x in layers if isinstance(x, TimeRecurrent) and x.stateful
        ]

        def with_states(states: list[State], *batch: Array) -> tuple[Array, list[State]]:
            _hand_out(states, stateful)
            with already_checked():
                result = function(*batch)
            for layer in layers:
                layer.cache = None  # replays will reuse this memory
            return result, [layer.state for layer in stateful]

        super().__init__(with_states)
        self.enabled = self.enabled and can_replay(model, optimizer)

    def __call__(self, *batch: Array) -> Array:
        result, states = super().__call__([layer.state for layer in self.stateful], *batch)
        _hand_out(states, self.stateful)
        return result


def _hand_out(states: list[State], layers: list[TimeRecurrent]) -> None:
    for layer, state in zip(layers, states, strict=True):
        layer.state = state


def can_replay(model: Any, optimizer: Any = None) -> bool:
    """A replay runs no Python, and would silently skip whatever else a reader's own layer does.

    So other classes than the library's are replayed only if they say `replayable = True`.
    """
    if optimizer is not None and not (hasattr(optimizer, "apply") and _is_known(optimizer)):
        return False
    return isinstance(model, Model) and all(map(_is_known, walk(model)))


def _is_known(part: Any) -> bool:
    replaced_method = any(
        callable(getattr(type(part), name, None)) for name in getattr(part, "__dict__", {})
    )
    is_ours = type(part).__module__.startswith("scratchnn.") and not replaced_method
    return is_ours or getattr(part, "replayable", False)


def frozen_values(model: Any, optimizer: Any) -> list[Any]:
    """What a recording takes for granted. If any of it changes, a new one is needed."""
    values: list[Any] = [optimizer, can_replay(model, optimizer), *map(id, model.params)]
    for layer in walk(model):
        attributes = getattr(layer, "__dict__", {}).items()
        values += [layer, *(item for item in attributes if isinstance(item[1], int | float))]
    return values
