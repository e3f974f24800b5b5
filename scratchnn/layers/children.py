"""What is inside a layer: the layers in its attributes, directly or in lists, tuples and dicts.

`params`, `summary`, saving and freezing all use this one answer.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

CONTAINERS = (list, tuple, dict)
PLAIN = {bool, int, float, str, slice, type(None), np.ndarray}  # common types that are not layers


def is_layer(value: Any) -> bool:
    """As in the book, a layer is any object that has `forward` and `backward`."""
    return hasattr(value, "backward") and hasattr(value, "forward") and not isinstance(value, type)


def layers_in(values: Iterable[Any]) -> list[Any]:
    found = []
    for value in values:
        if type(value) in PLAIN:
            continue
        if isinstance(value, CONTAINERS):
            found += layers_in(value.values() if isinstance(value, dict) else value)
        elif is_layer(value):
            found.append(value)
    return found


def attributes_of(layer: Any) -> dict[str, Any]:
    return getattr(layer, "__dict__", {})  # an object with __slots__ has no __dict__


def children(layer: Any) -> list[Any]:
    """The layers that `layer` holds, in the order in which its attributes were assigned."""
    return layers_in([*attributes_of(layer).values()])


def named_children(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """The same layers, each with the Python expression that leads to it, such as `.blocks[0]`."""
    if isinstance(value, CONTAINERS):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        for key, item in items:
            yield from named_children(item, f"{path}[{key!r}]")
    elif not path:
        for name, item in attributes_of(value).items():
            yield from named_children(item, f".{name}")
    elif is_layer(value):
        yield path, value


def walk(model: Any) -> list[Any]:
    """The model, then its children, then their children, and so on. Each layer comes once."""
    found, seen = [model], {id(model)}
    for parent in found:
        for child in children(parent):
            if id(child) not in seen:
                seen.add(id(child))
                found.append(child)
    return found
