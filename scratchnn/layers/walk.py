"""Finding the layers inside any model, a reader's too. A layer is whatever has `backward`."""

import contextlib
from collections.abc import Iterable, Iterator
from types import MethodType
from typing import Any

NOT_LAYERS = {
    "cache",
    "params",
    "grads",
    "state",
    "resumed",
    "last_pass",
    "own",
    "config",
    "first_layout",
}
CONTAINERS, PLAIN = (list, tuple, dict), {bool, int, float, str, slice, type(None)}


def _layers_in(values: Iterable[Any]) -> list[Any]:
    found = []
    for value in values:
        if type(value) in PLAIN:
            continue
        if isinstance(value, CONTAINERS):
            found += _layers_in(value.values() if isinstance(value, dict) else value)
        elif hasattr(value, "backward") and not isinstance(value, type):
            found.append(value)
    return found


def walk(model: Any) -> list[Any]:
    """The model, and then every layer that it holds, however deeply. Each comes once."""
    seen, found = {id(model)}, [model]
    for parent in found:
        attributes = getattr(parent, "__dict__", {}).items()
        for layer in _layers_in([value for name, value in attributes if name not in NOT_LAYERS]):
            if id(layer) not in seen:
                seen.add(id(layer))
                found.append(layer)
    return found


@contextlib.contextmanager
def training(model: Any, train_flg: bool) -> Iterator[None]:
    """Unless `train_flg`, turn dropout off in all of a model's layers for the length of a block."""
    leave_alone = train_flg or getattr(model, "learns", True) is False
    layers = [] if leave_alone else [x for x in walk(model) if getattr(x, "train_flg", False)]
    for layer in layers:
        layer.train_flg = False
    try:
        yield
    finally:
        for layer in layers:
            layer.train_flg = True


def for_use(model: Any) -> Any:
    """The same network on the same weights, with dropout off, and its own states and caches.

    Scoring and decoding run on such a copy. So they change nothing in the model, and several
    threads can use one model at once.
    """
    layers = [layer for layer in walk(model) if hasattr(layer, "__dict__")]
    copies = {id(layer): object.__new__(type(layer)) for layer in layers}

    def copied(value: Any) -> Any:
        if type(value) is MethodType:
            return MethodType(value.__func__, copied(value.__self__))
        if not (isinstance(value, CONTAINERS) and _layers_in([value])):
            return copies.get(id(value), value)
        if isinstance(value, dict):
            return {name: copied(item) for name, item in value.items()}
        return getattr(value, "_make", type(value))(map(copied, value))

    for layer in layers:
        attributes = vars(copies[id(layer)])
        attributes |= {k: x if k in NOT_LAYERS else copied(x) for k, x in dict(vars(layer)).items()}
        attributes |= {flag: False for flag in ("train_flg", "learns") if hasattr(layer, flag)}
    used = copies.get(id(model), model)
    copies.clear()  # `copied` refers to itself, so it would hold them until Python next collects
    return used
