"""The default `step`, for a layer that has only `forward`: read the whole sequence again.

Its state is all the inputs so far. Writing T tokens then costs T² / 2 steps of this layer.
"""

from typing import Any, NamedTuple

from scratchnn.backend import Array, extended, to_device
from scratchnn.layers.book_style import call, fresh_copy, next_state_of, recurrent_layers


class History(NamedTuple):
    inputs: Array | None = None  # (N, steps so far, ...)
    first_states: Any = ()  # where each recurrent layer inside was before those steps


def reread(
    layer: Any, method: str, xs: Array, state: History | None, *more: Any, **options: Any
) -> tuple[Array, History]:
    """Run that method of the layer on all the inputs so far, and return the outputs for `xs`."""
    twin, history = with_new_inputs(layer, xs, state)
    ys = call(getattr(twin, method), history.inputs.copy(), *more, **options)
    return ys[:, -xs.shape[1] :], history


def with_new_inputs(layer: Any, xs: Array, state: History | None) -> tuple[Any, Any]:
    """Return a copy of the layer as it was at the start, and the history with `xs` added."""
    earlier, first_states = state or History()
    twin = fresh_copy(layer)
    for recurrent, first in zip(recurrent_layers(twin), first_states, strict=False):
        if first:
            recurrent.set_state(*first)
    inputs = to_device(xs) if earlier is None else extended(earlier, to_device(xs))
    return twin, History(inputs, first_states)


def history_from_now(layer: Any) -> History:
    """An empty history that begins at the states which the layer is carrying."""
    return History(None, [next_state_of(recurrent) for recurrent in recurrent_layers(layer)])
