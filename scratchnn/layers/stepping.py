"""Calling `step` on any layer. A plain class in the book's style has none, and gets the default."""

from typing import Any

from scratchnn.backend import Array
from scratchnn.errors import InputError
from scratchnn.layers.base import Layer
from scratchnn.layers.book_style import call, scratch_copy
from scratchnn.layers.rereading import history_from_now, reread


def _has_a_valid_step(layer: Any) -> bool:
    """A plain class has no `step`. If a program replaces `layer.forward`, `step` is out of date."""
    return isinstance(layer, Layer) and layer.whole_pass not in vars(layer)


def is_pointwise(layer: Any) -> bool:
    return _has_a_valid_step(layer) and layer.pointwise


def has_own_step(layer: Any) -> bool:
    return _has_a_valid_step(layer) and type(layer).step is not Layer.step


def run_step(layer: Any, xs: Array, state: Any, *more: Any, **options: Any) -> tuple[Array, Any]:
    """`layer.step(xs, state)`. A layer that holds other layers steps through them with this."""
    if not _has_a_valid_step(layer):
        method = layer.whole_pass if isinstance(layer, Layer) else "forward"
        return reread(layer, method, xs, state, *more, **options)
    if layer.pointwise:
        return call(layer.forward, xs, *more, **options), None
    result = call(layer.step, xs, state, *more, **options)
    if not isinstance(result, tuple) or len(result) != 2:
        raise InputError(f"{type(layer).__name__}.step has to return two things: (ys, state)")
    return result


def carried_state(layer: Any) -> Any:
    """The state for `run_step` that goes on from where the layer's next `forward` would begin."""
    if has_own_step(layer) or is_pointwise(layer):
        return layer.carried_state() or None
    return history_from_now(layer)


def state_from(layer: Any, h: Array) -> Any:
    """The state for `run_step` that corresponds to the book's `layer.set_state(h)`."""
    twin = scratch_copy(layer)
    twin.reset_state()
    twin.set_state(h)
    return carried_state(twin)
