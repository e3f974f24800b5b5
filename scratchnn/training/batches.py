"""Streams of batches. They stay on the host; the training step sends each one to the device."""

import math
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from scratchnn.backend import Array, to_cpu
from scratchnn.backend.processes import world
from scratchnn.errors import InputError

Batch = tuple[np.ndarray, np.ndarray]


class Batches(Protocol):
    """Iterating over it gives one epoch."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Batch]: ...


def _paired(x: Array, t: Array, batch_size: int) -> Batch:
    x, t = to_cpu(x), to_cpu(t)
    if x.ndim == 0 or t.ndim == 0 or len(x) != len(t) or len(x) == 0:
        raise InputError(f"inputs {x.shape} and targets {t.shape} need the same, nonzero, length")
    if batch_size < 1:
        raise InputError(f"batch_size must be at least 1, not {batch_size}")
    return x, t


class Examples:
    """Independent examples, each once an epoch. The last batch may be smaller."""

    def __init__(self, x: Array, t: Array, batch_size: int, *, shuffle: bool = True) -> None:
        self.x, self.t = _paired(x, t, batch_size)
        self.batch_size, self.shuffle = batch_size, shuffle

    def __len__(self) -> int:
        return math.ceil(len(self.x) / self.batch_size)

    def __iter__(self) -> Iterator[Batch]:
        order = np.arange(len(self.x))
        if self.shuffle:
            order = world.broadcast(np.random.permutation(len(self.x)))
        for start in range(0, len(order), self.batch_size):
            rows = order[start : start + self.batch_size]
            yield self.x[rows], self.t[rows]


class Windows:
    """One long text, read by `batch_size` readers who start evenly spaced along it.

    Each batch is every reader's next `time_size` tokens, so a row's state carries over from one
    batch to the next. A reader who reaches the end goes round to the beginning.
    """

    def __init__(
        self, xs: Array, ts: Array, batch_size: int, time_size: int, position: int = 0
    ) -> None:
        self.xs, self.ts = _paired(xs, ts, batch_size)
        if self.xs.ndim != 1 or self.ts.ndim != 1:
            raise InputError(
                f"a corpus is one long row of ids, not an array of shape {self.xs.shape}"
            )
        if len(self.xs) < batch_size:
            raise InputError(
                f"{len(self.xs)} tokens cannot fill {batch_size} rows: lower batch_size"
            )
        if time_size < 1:
            raise InputError(f"time_size must be at least 1, not {time_size}")
        self.row_length = len(self.xs) // batch_size
        self.starts = np.arange(batch_size)[:, None] * self.row_length
        self.time_size, self.position = time_size, position

    def __len__(self) -> int:
        return math.ceil(len(self.xs) / (len(self.starts) * self.time_size))

    def _window(self, position: int, length: int) -> Batch:
        places = (self.starts + np.arange(position, position + length)) % len(self.xs)
        return self.xs[places], self.ts[places]

    def __iter__(self) -> Iterator[Batch]:
        for _ in range(len(self)):
            self.position += self.time_size
            yield self._window(self.position - self.time_size, self.time_size)

    def once(self) -> Iterator[Batch]:
        """For evaluation: each reader stops where the next one started."""
        for position in range(0, self.row_length, self.time_size):
            yield self._window(position, min(self.time_size, self.row_length - position))
