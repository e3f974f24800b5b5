"""Names such as `model.lstm_layer` for the items of a language model's list of `layers`."""

from collections.abc import Callable
from typing import Any


class Alias:
    """Reading or assigning this attribute reads or replaces the item, so there is only one copy.

    `locate(model)` returns the list and the index. A subclass that has built its own layers has
    no `config`, and for it the name is an ordinary attribute.
    """

    def __init__(self, locate: Callable[[Any], tuple[Any, Any]]) -> None:
        self.locate = locate

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        if model is None:
            return self
        if self.name in vars(model):
            return vars(model)[self.name]
        if "config" not in vars(model):
            raise AttributeError(f"{type(model).__name__} has no attribute {self.name!r}")
        layers, index = self.locate(model)
        return layers[index]

    def __set__(self, model: Any, layer: Any) -> None:
        layers, index = self.locate(model) if "config" in vars(model) else (vars(model), self.name)
        layers[index] = layer


def first_of_type(kind: type) -> Callable[[Any], tuple[Any, int]]:
    """Find a layer by its type, which still works after a reader has inserted other layers."""

    def locate(model: Any) -> tuple[Any, int]:
        for index, layer in enumerate(model.layers):
            if isinstance(layer, kind):
                return model.layers, index
        raise AttributeError(f"the model has no {kind.__name__} any more: use model.layers")

    return locate
