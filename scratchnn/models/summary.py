"""A model's layers, their weights' shapes and their sizes, as a table."""

from collections.abc import Iterator
from typing import Any

from scratchnn.layers.composite import Composite
from scratchnn.layers.tied import distinct
from scratchnn.layers.walk import walk


def summarise(model: Any) -> str:
    rows = [("Layer", "Kind", "Weights", "Parameters")]
    seen: list[Any] = []
    for name, layer in _leaves(model, ""):
        before = sum(param.size for param in distinct(seen))
        seen += layer.params
        new = sum(param.size for param in distinct(seen)) - before
        shapes = ", ".join("×".join(map(str, param.shape)) for param in layer.params)
        tied = " (tied)" if new < sum(param.size for param in layer.params) else ""
        rows.append((name, type(layer).__name__, shapes + tied, f"{new:,}"))
    total = sum(param.size for param in distinct(model.params))
    rows.append(("total", type(model).__name__, "", f"{total:,}"))
    a, b, c, d = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(f"{r[0]:{a}}  {r[1]:{b}}  {r[2]:{c}}  {r[3]:>{d}}" for r in rows)


def _leaves(parent: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    """The layers that hold weights, each named by the attributes that lead to it."""
    names = {id(value): name for name, value in vars(parent).items()}
    children = getattr(parent, "layers", None) or [x for x in walk(parent) if id(x) in names]
    for index, layer in enumerate(children):
        name = prefix + names.get(id(layer), f"layers[{index}]")
        if isinstance(layer, Composite):
            yield from _leaves(layer, f"{name}.")
        elif layer.params:
            yield name, layer
