"""Layers that are made of other layers."""

from collections.abc import Iterable, Sequence
from typing import Any

from scratchnn.backend import Array
from scratchnn.layers.base import Layer
from scratchnn.layers.walk import walk


class Composite(Layer):
    """A layer made of layers. Its `params` and `grads` are theirs, in order, as they are now."""

    def __init__(self, *layers: Any) -> None:
        self.layers = [layer for layer in layers if layer is not None]
        self.own = Layer()  # for any weights that a subclass appends

    def __setattr__(self, name: str, value: Any) -> None:
        """`model.encoder = mine` also puts it in every place where the old encoder was."""
        if hasattr(old := vars(self).get(name), "backward") and "layers" in vars(self):
            inside = walk(value)  # it may be a wrapper around the old one
            for part in [x for x in walk(self) if isinstance(x, Composite) and x not in inside]:
                vars(part).update({k: value for k, held in vars(part).items() if held is old})
                if "layers" in vars(part):
                    part.layers[:] = [value if layer is old else layer for layer in part.layers]
        super().__setattr__(name, value)

    def __getattr__(self, name: str) -> Any:
        """Python calls this for a missing attribute, so a subclass may still set its own lists."""
        if name in ("params", "grads"):
            return Joined([getattr(layer, name) for layer in (*self.layers, self.own)])
        return object.__getattribute__(self, name)


class Joined(list[Array]):
    """Several lists, one after another. Replacing an item replaces it in the list it came from."""

    def __init__(self, lists: Sequence[list[Array]]) -> None:
        super().__init__(item for part in lists for item in part)
        self.lists = lists

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, value)
        places = [(part, k) for part in self.lists for k in range(len(part))]
        for (part, k), item in zip(places, self, strict=False):
            if part[k] is not item:
                part[k] = item

    def append(self, item: Array) -> None:
        self.extend([item])

    def extend(self, items: Iterable[Array]) -> None:
        for item in items:
            super().append(item)
            self.lists[-1].append(item)

    def __reduce__(self) -> Any:
        return list, (list(self),)
