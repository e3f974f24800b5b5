"""Token ids and sequence lengths: checking them, and turning lengths into masks."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

import numpy as np

from scratchnn.backend import Array, fused, may_be_true, to_cpu, to_device, xp
from scratchnn.errors import InputError

PADDING = -1  # in a model's xs and ts: nothing to read, nothing to predict

_already_checked = ContextVar("already_checked", default=False)
is_checked = _already_checked.get


def check_range(name: str, values: Any, stop: int, *, ignore: int | None = None) -> np.ndarray:
    """Integers from 0 to `stop - 1`, on the host. NumPy and CuPy would both wrap a bad index."""
    array = to_cpu(values)
    if array.dtype.kind not in "iu":
        raise InputError(f"{name} must be integers, not {array.dtype}")
    array = array.astype(np.int64, copy=False)  # NumPy 2.0 can crash comparing bytes with -1
    if array.size and array.min() >= 0 and array.max() < stop:
        return array
    wrong = (array < 0) | (array >= stop)
    if ignore is not None:
        wrong &= array != ignore
    if wrong.any():
        raise InputError(f"{name} must lie between 0 and {stop - 1}, but one is {array[wrong][0]}")
    return array


def take_indices(name: str, values: Any, stop: int, *, ignore: int | None = None) -> Array:
    """The same, on the device."""
    if is_checked():
        return to_device(values)
    return to_device(check_range(name, values, stop, ignore=ignore))


@contextlib.contextmanager
def already_checked() -> Iterator[None]:
    """A model checks a batch before sending it to the GPU; its layers need not read it back."""
    token = _already_checked.set(True)
    try:
        yield
    finally:
        _already_checked.reset(token)


def length_mask(lengths: Any, N: int, T: int) -> Array:
    """(N, T): True at the first `lengths[n]` steps of row n, False on its padding."""
    lengths = take_indices("lengths", lengths, T + 1)
    if lengths.shape != (N,):
        raise InputError(f"lengths has shape {lengths.shape}, but the batch needs ({N},)")
    return _before(lengths, T)


@fused
def _before(lengths: Array, T: int) -> Array:
    return xp.arange(T) < lengths[:, None]


def lengths_of(ids: Array) -> Array:
    """(N, T) ids, padded at the end with -1 -> the number of real steps in each row, (N,)."""
    present = (ids if hasattr(ids, "shape") else np.asarray(ids)) >= 0
    if not is_checked() and to_cpu(present[:, 1:] > present[:, :-1]).any():
        raise InputError(f"padding ({PADDING}) may only come at the end of a row")
    return present.sum(axis=1)


def lengths_if_padded(ids: Array) -> Array | None:
    """The layers take None to mean that every row is full."""
    ids = ids if hasattr(ids, "shape") else np.asarray(ids)
    return (
        lengths_of(ids)
        if ids.ndim == 2 and ids.dtype.kind == "i" and may_be_true(ids < 0)
        else None
    )
