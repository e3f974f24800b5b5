"""Arrays inside lists and tuples, however deep, such as a state for each layer."""

from collections.abc import Callable
from typing import Any

NESTS, NUMBERS = (tuple, list), (int, float)


def map_leaves(function: Callable[..., Any], value: Any) -> Any:
    """The same lists, tuples and named tuples, with `function` applied to all that is not None."""
    if not isinstance(value, NESTS):
        return None if value is None else function(value)
    items = [map_leaves(function, item) for item in value]
    return _like(value, items)


def _like(nest: Any, items: list[Any]) -> Any:
    """Put the items into the same kind of list or tuple as `nest`."""
    kind = type(nest)
    return kind(items) if kind in NESTS or not hasattr(nest, "_fields") else kind(*items)


def leaves(value: Any) -> list[Any]:
    if isinstance(value, NESTS):
        return [leaf for item in value for leaf in leaves(item)]
    return [] if value is None else [value]


def map_arrays(function: Callable[..., Any], value: Any) -> Any:
    """Apply `function` to the arrays alone. A number, such as a position, stays as it is."""
    if not isinstance(value, NESTS):
        return value if value is None or isinstance(value, NUMBERS) else function(value)
    items = [item if item is None else map_arrays(function, item) for item in value]
    return type(value)(items) if type(value) in NESTS else _like(value, items)
