"""A table of a model's layers, the shapes of their weights, and their numbers of parameters."""

from collections.abc import Iterator
from typing import Any

from scratchnn.backend import Array
from scratchnn.layers.children import named_children
from scratchnn.layers.tied import distinct
from scratchnn.layers.weight_lists import own_lists


def summarise(model: Any) -> str:
    rows = [("Layer", "Kind", "Weights", "Parameters")]
    listed: list[Array] = []
    for name, layer, params in _layers_with_weights(model, "", set()):
        before = _count(listed)
        listed += params
        new = _count(listed) - before
        shapes = ", ".join("×".join(map(str, param.shape)) for param in params)
        shapes += " (tied)" * (new < sum(param.size for param in params))
        shapes += " (frozen)" * getattr(layer, "frozen", False)
        rows.append(
            (name.removeprefix(".") or "(itself)", type(layer).__name__, shapes, f"{new:,}")
        )
    rows.append(("total", type(model).__name__, "", f"{_count(model.params):,}"))
    a, b, c, d = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(f"{r[0]:{a}}  {r[1]:{b}}  {r[2]:{c}}  {r[3]:>{d}}" for r in rows)


def _count(params: list[Array]) -> int:
    return sum(param.size for param in distinct(params))


def _layers_with_weights(layer: Any, path: str, seen: set[int]) -> Iterator[tuple[str, Any, Any]]:
    """Yield each layer that holds weights itself, with its path and those weights."""
    seen.add(id(layer))
    inside = [
        row
        for name, child in named_children(layer)
        if id(child) not in seen
        for row in _layers_with_weights(child, path + name, seen)
    ]
    of_children = {id(param) for *_, params in inside for param in params}
    if own := [param for param in own_lists(layer)[0] if id(param) not in of_children]:
        yield path, layer, own
    yield from inside
