"""What every layer has in common.

Throughout the library, N is the batch size, T time, D the input width, H the hidden width and V
the size of the vocabulary. `dx` is the gradient of the loss with respect to `x`, and a plural
such as `xs` is a sequence, (N, T, ·).
"""

from collections.abc import Iterable, Sequence
from typing import Any

from scratchnn.backend import Array, to_device, xp
from scratchnn.backend.device import is_on_gpu
from scratchnn.errors import InputError


class Layer:
    """`forward` computes the output; `backward` overwrites `grads` and returns dx.

    `params` and `grads` are parallel lists. Weights are kept, not copied: pass one array to two
    layers, or pass its `.T`, and the layers are tied.
    """

    def __init__(self, *params: Array) -> None:
        for param in params:
            if not isinstance(param, xp.ndarray):
                remedy = "to_cpu" if is_on_gpu(param) else "to_device"
                raise InputError(f"weights must be arrays on the chosen device: use {remedy}(W)")
            if param.dtype.kind != "f":
                raise InputError(f"weights must be floating-point numbers, not {param.dtype}")
        self.params = list(params)
        self.grads = [xp.zeros_like(param) for param in params]
        self.cache: Any = None  # what forward leaves for backward

    def _cached(self) -> Any:
        if self.cache is None:
            raise RuntimeError(
                f"{type(self).__name__}: nothing to look back on: call forward just before backward"
            )
        return self.cache

    def _take(self, name: str, x: Any, *shape: int | str) -> Array:
        """`x` on the device, in the weights' type. In `shape`, a letter stands for any size."""
        x = to_device(x, self.params[0].dtype if self.params else None)
        if x.shape != shape:
            expect_shape(f"{type(self).__name__}: {name}", x, *shape)
        return x


class Composite(Layer):
    """A layer made of layers. Its `params` and `grads` are theirs, in order, as they are now."""

    def __init__(self, *layers: Any) -> None:
        self.layers = [layer for layer in layers if layer is not None]
        self.own = Layer()  # for any weights that a subclass appends
        self.cache = None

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


def expect_shape(name: str, x: Array, *shape: int | str) -> None:
    fits = x.ndim == len(shape)
    for size, needed in zip(x.shape, shape, strict=False):
        fits &= size > 0 if isinstance(needed, str) else size == needed
    if not fits:
        wanted = ", ".join(map(str, shape))
        raise InputError(f"{name} has shape {tuple(x.shape)}, but ({wanted}) is needed")


def as_rows(xs: Array) -> Array:
    """(N, T, D) -> (T·N, D), so that one matrix product serves every time step.

    Rows go step by step, which is how sequences lie in memory here: nothing is copied.
    """
    return xs.swapaxes(0, 1).reshape(-1, xs.shape[2])


def as_sequence(rows: Array, N: int) -> Array:
    """(T·N, D) -> (N, T, D), the inverse of `as_rows`."""
    return rows.reshape(len(rows) // N, N, rows.shape[1]).swapaxes(0, 1)
