"""What every layer has in common.

Throughout the library, N is the batch size, T time, D the input width, H the hidden width and V
the size of the vocabulary. `dx` is the gradient of the loss with respect to `x`, and a plural
such as `xs` is a sequence, (N, T, ·).
"""

import functools
from typing import Any

from scratchnn.backend import Array, to_device, xp, zeros_like
from scratchnn.backend.device import is_on_gpu
from scratchnn.errors import InputError


class Layer:
    """`forward` computes the output; `backward` overwrites `grads` and returns dx.

    `params` and `grads` are parallel lists. Weights are kept, not copied: pass one array to two
    layers, or pass its `.T`, and the layers are tied.
    """

    cache: Any = None  # what forward leaves for backward
    learns = True  # False if no backward pass will follow, so that nothing need be kept for one
    _is_reused = _is_recalled = False

    def __init__(self, *params: Array) -> None:
        for param in params:
            if not isinstance(param, xp.ndarray):
                remedy = "to_cpu" if is_on_gpu(param) else "to_device"
                raise InputError(f"weights must be arrays on the chosen device: use {remedy}(W)")
            if param.dtype.kind != "f":
                raise InputError(f"weights must be floating-point numbers, not {param.dtype}")
        self.params = list(params)
        self.grads = [zeros_like(param) for param in params]

    def remember(self, *cache: Any) -> None:
        """In `forward`: keep what `backward` will need."""
        self._is_reused = self.cache is not None and not self._is_recalled
        self.cache, self._is_recalled = cache if self.learns else None, False

    def recall(self) -> Any:
        """In `backward`: what the last `forward` kept."""
        name = type(self).__name__
        if self.cache is None:
            raise RuntimeError(
                f"{name} has nothing to go back through: call forward just before backward"
            )
        if self._is_reused and self._is_recalled:
            raise RuntimeError(
                f"one {name} is used twice, but it remembers only its last forward pass. "
                "Make a layer for each use: they can be given the same weights"
            )
        self._is_recalled = True
        return self.cache

    def _take(self, name: str, x: Any, *shape: int | str) -> Array:
        """`x` on the device, in the weights' type. In `shape`, a letter stands for any size."""
        x = to_device(x, self.params[0].dtype if self.params else None)
        if not _fits(x.shape, shape):
            expect_shape(f"{type(self).__name__}: {name}", x, *shape)
        return x


@functools.lru_cache(4096)
def _fits(shape: tuple[int, ...], needed: tuple[int | str, ...]) -> bool:
    pairs = zip(shape, needed, strict=False)
    return len(shape) == len(needed) and all(
        n > 0 if isinstance(m, str) else n == m for n, m in pairs
    )


def expect_shape(name: str, x: Array, *shape: int | str) -> None:
    if not _fits(x.shape, shape):
        wanted = ", ".join(map(str, shape))
        raise InputError(f"{name} has shape {tuple(x.shape)}, but ({wanted}) is needed")


def rows(xs: Array) -> Array:
    """(N, T, D) -> (N·T, D), so that one matrix product serves every time step."""
    return xs.reshape(-1, xs.shape[-1])
