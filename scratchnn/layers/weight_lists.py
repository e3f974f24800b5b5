"""How `layer.params` and `layer.grads` are put together from the layer and its children."""

from dataclasses import dataclass, field
from typing import Any, NoReturn

from scratchnn.backend import Array
from scratchnn.errors import InputError
from scratchnn.layers.children import children, walk


@dataclass
class Own:
    """What belongs to one layer itself, and not to its children."""

    params: list[Array] = field(default_factory=list)
    grads: list[Array] = field(default_factory=list)
    cache: Any = None
    inference_cache: Any = None  # what a layer puts in its cache although no backward will follow
    cache_is_unused: bool = False  # no backward pass has read the cache yet
    lost_a_cache: bool = False  # the last forward pass overwrote a cache that was still unused


class Collected:
    """`params` or `grads`: the layer's own arrays and then its children's, as they are right now.

    A class may assign `self.params` and `self.grads` itself, as the book's classes do. Python then
    finds those attributes first, and they are taken to be the complete lists.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, layer: Any, owner: type | None = None) -> list[Array]:
        if layer is None:
            return self  # type: ignore[return-value]
        own = getattr(layer._own, self.name)
        if not (inside := children(layer)):
            return own
        params, grads = _collect(layer, inside, {id(layer)})
        if len(params) == len(layer._own.params):
            return own
        return CollectedList(params if self.name == "params" else grads)


def _collects(layer: Any) -> bool:
    """False for a layer in the book's style, which keeps complete lists of its own."""
    is_a_layer_subclass = isinstance(getattr(type(layer), "params", None), Collected)
    return is_a_layer_subclass and "params" not in vars(layer) and "grads" not in vars(layer)


def own_lists(layer: Any) -> tuple[list[Array], list[Array]]:
    """The `params` and `grads` that the layer stores itself."""
    if _collects(layer):
        return layer._own.params, layer._own.grads
    return getattr(layer, "params", []), getattr(layer, "grads", [])


def all_lists(model: Any) -> tuple[list[Array], list[Array]]:
    """Return `model.params` and `model.grads`, going through the layers only once."""
    return _collect(model, children(model), {id(model)}) if _collects(model) else own_lists(model)


def _collect(layer: Any, inside: list[Any], seen: set[int]) -> tuple[list[Array], list[Array]]:
    """The params and the grads: first the layer's own, and then those of the layers inside."""
    params, grads = layer._own.params[:], layer._own.grads[:]
    for child in inside:
        if id(child) in seen:
            continue
        seen.add(id(child))
        if _collects(child):
            more_params, more_grads = _collect(child, children(child), seen)
        else:
            more_params, more_grads = own_lists(child)
            seen.update(map(id, walk(child)))
        # A layer that builds a child from its own weights adds up their gradients itself.
        if not (layer._own.params and set(map(id, more_params)) <= set(map(id, layer._own.params))):
            params += more_params
            grads += more_grads
    return params, grads


class CollectedList(list[Array]):
    """This list is made anew each time, so changing it would do nothing. We refuse to."""

    def __setitem__(self, index: Any, value: Any) -> None:
        if value is not self[index]:  # `params[k] -= step` puts the same array back, which is fine
            self._refuse()

    def __iadd__(self, more: Any) -> list[Array]:  # type: ignore[override,misc]
        """For the book's `self.params += layer.params`, when the layer is a child already."""
        present = set(map(id, self))
        return [*self, *(array for array in more if id(array) not in present)]

    def _refuse(self, *args: Any) -> NoReturn:
        raise InputError(
            "this list is collected from the layers inside, so it cannot be changed. To keep "
            "weights as they are, call layer.freeze(). To set a weight, write params[k][...] = W"
        )

    __delitem__ = append = extend = insert = pop = remove = clear = _refuse

    def __reduce__(self) -> Any:
        return list, (list(self),)
