"""Arrays inside lists and tuples, however deep, such as a state for each layer."""

from collections.abc import Callable
from typing import Any


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """The same lists, tuples and named tuples, with `function` applied to all that is not None."""
    if not isinstance(value, tuple | list):
        return None if value is None else function(value)
    items = [map_leaves(function, item) for item in value]
    return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)


def leaves(value: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, value)
    return found
