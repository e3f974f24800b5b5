"""Streams of batches. They stay on the host; the training step sends each one to the device."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from scratchnn.backend import Array, to_cpu
from scratchnn.backend.processes import world
from scratchnn.errors import InputError

type Batch = tuple[np.ndarray, np.ndarray]


class Batches:
    """Iterating gives the rest of this epoch. `index`, `taken` and `order` say where it is."""

    def __init__(self, x: Array, t: Array, batch_size: int) -> None:
        self.x, self.t = x, t = to_cpu(x), to_cpu(t)
        if x.ndim == 0 or t.ndim == 0 or len(x) != len(t) or len(x) == 0:
            raise InputError(
                f"inputs {x.shape} and targets {t.shape} need the same, nonzero, length"
            )
        if batch_size < 1:
            raise InputError(f"the batch size must be at least 1, not {batch_size}")
        self.batch_size = batch_size
        self.index = 0  # the number of batches handed out in this epoch
        self.taken = 0  # the number handed out in all epochs
        self.offset = 0  # where an earlier call of fit left a long text
        self.order = np.arange(0)  # how this epoch is shuffled

    def __len__(self) -> int:
        raise NotImplementedError

    def new_order(self) -> np.ndarray:
        return self.order

    def next_batch(self) -> Batch:
        raise NotImplementedError

    def saved(self) -> tuple[Any, list[Array]]:
        """Return the numbers and the arrays that a checkpoint has to hold."""
        return [self.index, self.taken, self.offset], [self.order]

    def restore(self, numbers: Any, arrays: list[Array]) -> None:
        (self.index, self.taken, self.offset), (self.order,) = numbers, arrays

    def __iter__(self) -> Iterator[Batch]:
        if self.index == 0:
            self.order = self.new_order()
        while self.index < len(self):
            batch = self.next_batch()
            self.index, self.taken = self.index + 1, self.taken + 1
            yield batch
        self.index = 0


class Examples(Batches):
    """Independent examples, each once an epoch. The last batch may be smaller."""

    def __init__(self, x: Array, t: Array, batch_size: int, *, shuffle: bool = True) -> None:
        super().__init__(x, t, batch_size)
        self.shuffle = shuffle

    def __len__(self) -> int:
        return math.ceil(len(self.x) / self.batch_size)

    def new_order(self) -> np.ndarray:
        if not self.shuffle:
            return np.arange(len(self.x))
        return world.broadcast(np.random.permutation(len(self.x)))

    def next_batch(self) -> Batch:
        rows = self.order[self.index * self.batch_size :][: self.batch_size]
        return self.x[rows], self.t[rows]


class ByLength(Examples):
    """Padded sentences, batched with others of their length, so that little padding is left.

    `batch_size` counts tokens, not rows: a batch is many short sentences or a few long ones.
    """

    def __init__(self, x: Array, t: Array, batch_size: int, *, shuffle: bool = True) -> None:
        super().__init__(x, t, batch_size, shuffle=shuffle)
        if self.x.ndim != 2 or self.x.dtype.kind not in "iu":
            raise InputError("batch_tokens needs rows of ids, padded with -1: use batch_size")
        self.t_has_steps = self.t.ndim == 2 and self.t.dtype.kind in "iu"
        if self.t.ndim > 1 and not self.t_has_steps:
            raise InputError("batch_tokens needs ids or one label for each row: use batch_size")
        t_lengths = _lengths(self.t) if self.t_has_steps else np.ones(len(self.t), int)
        self.lengths = np.stack([_lengths(self.x), t_lengths])
        self.edges, longest = [0], 0  # where each batch begins in the sorted examples
        for row, length in enumerate(self.lengths.max(axis=0)[np.lexsort(self.lengths)].tolist()):
            longest = max(longest, length)
            if row > self.edges[-1] and (row + 1 - self.edges[-1]) * longest > batch_size:
                self.edges.append(row)
                longest = length
        self.edges.append(len(self.x))

    def __len__(self) -> int:
        return len(self.edges) - 1

    def new_order(self) -> np.ndarray:
        """Return the order of the batches, followed by the examples sorted by length."""
        rows = super().new_order()
        batch_order = np.random.permutation(len(self)) if self.shuffle else np.arange(len(self))
        return np.concatenate(
            [world.broadcast(batch_order), rows[np.lexsort(self.lengths[:, rows])]]
        )

    def next_batch(self) -> Batch:
        batch = self.order[self.index]
        rows = self.order[len(self) :][self.edges[batch] : self.edges[batch + 1]]
        S, T = self.lengths[:, rows].max(axis=1)
        t = self.t[rows, : max(T, 1)] if self.t_has_steps else self.t[rows]
        return self.x[rows, : max(S, 1)], t


def _lengths(ids: np.ndarray) -> np.ndarray:
    """Count up to the last id that is not padding. A label of -1 may come before that."""
    return ((ids >= 0) * np.arange(1, ids.shape[1] + 1, dtype=np.int32)).max(axis=1)


class Windows(Batches):
    """One long text or series, read by `batch_size` readers who start evenly spaced along it.

    Each batch is every reader's next `time_size` tokens, so a row's state carries over from one
    batch to the next. A reader who reaches the end goes round to the beginning.
    """

    def __init__(
        self, xs: Array, ts: Array, batch_size: int, time_size: int, offset: int = 0
    ) -> None:
        super().__init__(xs, ts, batch_size)
        if self.x.dtype.kind != "f" and self.x.ndim != 1:
            raise InputError(f"a corpus is one long row of ids, not of shape {self.x.shape}")
        if len(self.x) < batch_size:
            raise InputError(
                f"{len(self.x)} tokens cannot fill {batch_size} rows: lower batch_size"
            )
        if time_size < 1:
            raise InputError(f"time_size must be at least 1, not {time_size}")
        self.row_length = len(self.x) // batch_size
        self.starts = np.arange(batch_size)[:, None] * self.row_length
        self.time_size, self.offset = time_size, offset

    def __len__(self) -> int:
        return math.ceil(len(self.x) / (self.batch_size * self.time_size))

    @property
    def position(self) -> int:
        """How far each reader has come from its start."""
        return self.offset + self.taken * self.time_size

    def next_batch(self) -> Batch:
        return self._window(self.position, self.time_size)

    def _window(self, position: int, length: int) -> Batch:
        places = (self.starts + np.arange(position, position + length)) % len(self.x)
        return self.x[places], self.t[places]

    def once(self) -> Iterator[Batch]:
        """For evaluation: each reader stops where the next one started."""
        for position in range(0, self.row_length, self.time_size):
            yield self._window(position, min(self.time_size, self.row_length - position))
