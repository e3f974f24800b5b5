"""Adding rows to a table by their ids, as an embedding's gradient does. `np.add.at` is slower."""

import ctypes
from typing import Any

import numpy as np

from scratchnn.backend.cpu.assembler import Code, native
from scratchnn.backend.cpu.machine import this_machine

SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4, *[ctypes.c_int64] * 2)


@native("ppppii")
def _add_rows(code: Code, arguments: list[Any]) -> None:
    table, ids, rows, picked, count, width = arguments
    with code.loop(count) as i:
        source, target = rows + picked[i] * width, table + ids[i] * width
        for j, (mask,) in code.by_vectors(width):
            old, new = (code.load(code.vector, row + j, mask) for row in (target, source))
            code.store(old + new, target + j, mask)


def add_rows(table: np.ndarray, ids: np.ndarray, rows: np.ndarray, picked: np.ndarray) -> None:
    """table[ids[i]] += rows[picked[i]], for each i. `table` is float32, in C order."""
    ids, picked = (np.ascontiguousarray(x, np.int64) for x in (ids, picked))
    rows = np.ascontiguousarray(rows, np.float32)
    are_inside = all(((x >= 0) & (x < len(y))).all() for x, y in ((ids, table), (picked, rows)))
    if not (are_inside and ids.shape == picked.shape and rows.shape[1:] == table.shape[1:]):
        raise IndexError("the ids and the rows do not fit the table")  # machine code checks nothing
    addresses = (array.ctypes.data for array in (table, ids, rows, picked))
    SIGNATURE(_add_rows(this_machine()))(*addresses, ids.size, table.shape[1])
