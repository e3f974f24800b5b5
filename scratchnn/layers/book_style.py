"""The adapter for code in the book's style, which has only `forward` and `backward`.

Such code keeps whatever it likes in its attributes, may not know about padding, and switches
dropout with a `train_flg`. This is the one place where the library looks at what it offers.
"""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from types import MethodType
from typing import Any

from scratchnn.backend import Array
from scratchnn.layers.children import CONTAINERS, PLAIN, attributes_of, layers_in, walk
from scratchnn.layers.mode import Mode, declared_mode, in_mode, inference
from scratchnn.layers.stateful import Stateful
from scratchnn.layers.weight_lists import Own


@functools.lru_cache(1024)
def _parameters(function: Callable[..., Any]) -> dict[str, Any]:
    return {name: x.kind for name, x in inspect.signature(function).parameters.items()}


def has_parameter(method: Any, name: str) -> bool:
    return name in _parameters(getattr(method, "__func__", method))


def call(method: Any, *args: Any, lengths: Array | None = None, **options: Any) -> Any:
    """Call a layer's method. It is given the rows' `lengths` only if it has a use for them."""
    if lengths is not None:
        kinds = _parameters(getattr(method, "__func__", method))
        if "lengths" in kinds or inspect.Parameter.VAR_KEYWORD in kinds.values():
            options["lengths"] = lengths
    return method(*args, **options)


@contextlib.contextmanager
def train_flg_mode(model: Any, train_flg: bool) -> Iterator[None]:
    """Turn the book's `train_flg` argument into a mode, unless an outer call has chosen one."""
    if declared_mode() is not None:
        yield
        return
    switched = [] if train_flg else [x for x in walk(model) if getattr(x, "train_flg", False)]
    try:
        for layer in switched:
            layer.train_flg = False
        with in_mode(Mode.TRAINING if train_flg else Mode.EVALUATION):
            yield
    finally:
        for layer in switched:
            layer.train_flg = True


def reset_state(model: Any) -> None:
    """Make every layer in the model forget the state that it carries."""
    for layer in walk(model):
        if hasattr(layer, "reset_state"):
            layer.reset_state()


def recurrent_layers(model: Any) -> list[Any]:
    """The layers in the model that hold a state of their own, `h` and perhaps `c`."""
    return [
        layer
        for layer in walk(model)
        if isinstance(layer, Stateful)
        or ("h" in attributes_of(layer) and hasattr(layer, "set_state"))
    ]


def next_state_of(layer: Any) -> tuple[Array, ...]:
    """The state that a recurrent layer's next `forward` would start from."""
    if isinstance(layer, Stateful):
        return tuple(layer.carried_state())
    return tuple(part for part in (layer.h, getattr(layer, "c", None)) if part is not None)


def scratch_copy(model: Any) -> Any:
    """Copy the model's layers but not its weights, and switch off every `train_flg` in the copy.

    `forward` may overwrite any attribute. When it runs on this copy, the model itself stays as it
    is, so that a backward pass can still follow and other threads can use the model meanwhile.
    """
    layers = [layer for layer in walk(model) if hasattr(layer, "__dict__")]
    copies = {id(layer): object.__new__(type(layer)) for layer in layers}
    for layer in layers:
        twin = copies[id(layer)]
        vars(twin).update({k: _with_copies(x, copies) for k, x in dict(vars(layer)).items()})
        if getattr(twin, "train_flg", False):
            twin.train_flg = False
    return copies.get(id(model), model)


def _with_copies(value: Any, copies: dict[int, Any]) -> Any:
    """Return an attribute's value, with each layer in it replaced by its copy."""
    if type(value) in PLAIN:
        return value
    if isinstance(value, Own):
        return Own(value.params, value.grads)
    if isinstance(value, MethodType):
        return MethodType(value.__func__, _with_copies(value.__self__, copies))
    if not (isinstance(value, CONTAINERS) and layers_in([value])):
        return copies.get(id(value), value)
    if isinstance(value, dict):
        return {name: _with_copies(item, copies) for name, item in value.items()}
    return getattr(value, "_make", type(value))(_with_copies(item, copies) for item in value)


def fresh_copy(model: Any) -> Any:
    """A scratch copy that carries no state."""
    twin = scratch_copy(model)
    reset_state(twin)
    return twin


@contextlib.contextmanager
def inference_on_copy(model: Any) -> Iterator[Any]:
    """Enter `inference()`, and give a fresh copy of the model to call `forward` on."""
    with inference():
        yield fresh_copy(model)
