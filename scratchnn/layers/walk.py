"""Finding the layers inside a model, even one of a reader's own."""

from collections.abc import Iterable, Iterator
from typing import Any


def walk(layer: Any) -> Iterator[Any]:
    """A layer, and then every layer that it holds, however deeply. Each comes once."""
    seen, waiting = {id(layer)}, [layer]
    for current in waiting:
        yield current
        for name, value in getattr(current, "__dict__", {}).items():
            for item in _contents(value) if name not in ("cache", "params", "grads") else ():
                if hasattr(item, "backward") and id(item) not in seen:
                    seen.add(id(item))
                    waiting.append(item)


def _contents(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list | tuple) else [value]
