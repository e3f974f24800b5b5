"""The random numbers that weights start from. They are drawn from `np.random`."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

import numpy as np

from scratchnn.backend import Array, to_device, xp

_weights_in_file = ContextVar[int | None]("weights_in_file", default=None)
weights_in_file = _weights_in_file.get


@contextlib.contextmanager
def to_be_loaded(count: int) -> Iterator[None]:
    """Layers built in this block start at zero. A file of `count` weights will fill them."""
    token = _weights_in_file.set(count)
    try:
        yield
    finally:
        _weights_in_file.reset(token)


def normal(rows: int, columns: int, dtype: Any, std: float | None = None) -> Array:
    """A random matrix. The default variance, 1 / rows, makes `x @ W` about as large as `x`."""
    if weights_in_file() is not None:
        return xp.zeros((rows, columns), dtype)
    std = rows**-0.5 if std is None else std
    return to_device((np.random.randn(rows, columns) * std).astype(dtype))
