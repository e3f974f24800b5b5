"""Arrays inside lists and tuples, however deep, such as a state for each layer."""

from collections.abc import Callable
from typing import Any

NESTS = (tuple, list)


def map_leaves(function: Callable[..., Any], value: Any) -> Any:
    """The same lists, tuples and named tuples, with `function` applied to all that is not None."""
    if not isinstance(value, NESTS):
        return None if value is None else function(value)
    items = [map_leaves(function, item) for item in value]
    kind = type(value)
    return kind(items) if kind in NESTS or not hasattr(value, "_fields") else kind(*items)


def leaves(value: Any) -> list[Any]:
    if isinstance(value, NESTS):
        return [leaf for item in value for leaf in leaves(item)]
    return [] if value is None else [value]


def map_arrays(function: Callable[..., Any], value: Any) -> Any:
    """Apply `function` to the arrays alone. A number, such as a position, stays as it is."""
    return map_leaves(lambda x: x if isinstance(x, int | float) else function(x), value)
