"""Checking and changing the shapes of arrays."""

import functools

from scratchnn.backend import Array
from scratchnn.errors import InputError


@functools.lru_cache(4096)
def fits(shape: tuple[int, ...], needed: tuple[int | str, ...]) -> bool:
    """In `needed`, a letter such as "N" stands for any size above zero."""
    return len(shape) == len(needed) and all(
        size > 0 if isinstance(wanted, str) else size == wanted
        for size, wanted in zip(shape, needed, strict=True)
    )


def expect_shape(name: str, x: Array, *shape: int | str) -> None:
    if not fits(x.shape, shape):
        wanted = ", ".join(map(str, shape))
        raise InputError(f"{name} has shape {tuple(x.shape)}, but ({wanted}) is needed")


def rows(xs: Array) -> Array:
    """Reshape (N, T, D) to (N·T, D), so that one matrix product serves every time step."""
    return xs.reshape(-1, xs.shape[-1])
