"""Token ids and sequence lengths: checking them, and turning lengths into masks."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from scratchnn.backend import Array, fused, may_be_true, to_cpu, to_device, xp
from scratchnn.backend.device import is_on_gpu
from scratchnn.errors import InputError

PADDING = -1  # in a model's xs and ts, this id means that there is nothing to read or predict

_already_checked = ContextVar("already_checked", default=False)
is_checked = _already_checked.get


def as_array(values: Any) -> Array:
    """Turn a list into a NumPy array. An array stays on the device where it is."""
    return values if is_on_gpu(values) else to_cpu(values)


def refuse_if_any(is_wrong: np.ndarray, values: np.ndarray, rule: str) -> None:
    """Raise an error that states the rule, and names the first value that breaks it."""
    if is_wrong.any():
        place = np.unravel_index(is_wrong.argmax(), is_wrong.shape)
        where = f", in row {place[0]}" if place else ""
        raise InputError(f"{rule}, but one is {values[place]}{where}")


def check_range(name: str, values: Any, stop: int, *, ignore: int | None = None) -> np.ndarray:
    """Check on the host that the values are integers from 0 to `stop - 1`, and return them.

    Without this check, NumPy would read a negative index from the end, and CuPy any bad index.
    """
    array = to_cpu(values)
    if array.dtype.kind not in "iu":
        raise InputError(f"{name} must be integers, not {array.dtype}")
    is_one_valid_id = array.size == 1 and 0 <= array.item() < stop  # a fast path for sampling
    if array.size and not is_one_valid_id and not (array.min() >= 0 and array.max() < stop):
        is_wrong = ((array < 0) | (array >= stop)) & (True if ignore is None else array != ignore)
        refuse_if_any(is_wrong, array, f"{name} must lie between 0 and {stop - 1}")
    return array


def take_indices(name: str, values: Any, stop: int, *, ignore: int | None = None) -> Array:
    """Check the values as `check_range` does, and move them to the device."""
    if is_checked():
        return to_device(values)
    return to_device(check_range(name, values, stop, ignore=ignore), np.int64)


@contextlib.contextmanager
def already_checked() -> Iterator[None]:
    """Skip the checks in this block. The batch was checked before it went to the GPU."""
    token = _already_checked.set(True)
    try:
        yield
    finally:
        _already_checked.reset(token)


def length_mask(lengths: Any, N: int, T: int) -> Array:
    """Return (N, T), which is True at the first `lengths[n]` steps of row n and False after."""
    lengths = take_indices("lengths", lengths, T + 1)
    if lengths.shape != (N,):
        raise InputError(f"lengths has shape {lengths.shape}, but the batch needs ({N},)")
    return _is_before_length(lengths, T)


@fused
def _is_before_length(lengths: Array, T: int) -> Array:
    return xp.arange(T) < lengths[:, None]


def pad(
    rows: Iterable[Sequence[int]], width: int | None = None, value: int = PADDING
) -> np.ndarray:
    """Turn rows of token ids of different lengths into one array, (N, T), padded at the end.

    T is `width`, or by default the length of the longest row.
    """
    rows = list(rows)
    lengths = np.array([len(row) for row in rows], int)
    ids = np.array([token_id for row in rows for token_id in row])
    if ids.size and (ids.dtype.kind not in "iu" or ids.ndim > 1):
        raise InputError("pad takes rows of token ids, which are whole numbers")
    width = int(lengths.max(initial=0)) if width is None else width
    refuse_if_any(lengths > width, lengths, f"the lengths of the rows must be at most {width}")
    padded = np.full((len(rows), width), value, np.int32)
    padded[np.arange(width) < lengths[:, None]] = ids
    return padded


def lengths_of(ids: Array) -> Array:
    """Count the real steps in each row of ids, (N, T), that are padded at the end with -1."""
    is_real = as_array(ids) >= 0
    if not is_checked() and to_cpu(is_real[:, 1:] > is_real[:, :-1]).any():
        raise InputError(f"padding ({PADDING}) may only come at the end of a row")
    return is_real.sum(axis=1)


def lengths_if_padded(ids: Array) -> Array | None:
    """The rows' lengths, or None if no row is padded. With None, layers skip their masks."""
    ids = as_array(ids)
    return (
        lengths_of(ids)
        if ids.ndim == 2 and ids.dtype.kind == "i" and may_be_true(ids < 0)
        else None
    )
