"""Adding rows to a table by their ids, as an embedding's gradient does. `np.add.at` is slower."""

import ctypes
from typing import Any

import numpy as np

from scratchnn.backend.cpu.assembler import Code, native
from scratchnn.backend.cpu.machine import this_machine

SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3, *[ctypes.c_int64] * 2)


@native("pppii")
def _add_rows(code: Code, arguments: list[Any]) -> None:
    table, ids, rows, count, width = arguments
    with code.loop(count) as i:
        source, target = rows + i * width, table + ids[i] * width
        for j, (mask,) in code.by_vectors(width):
            old, new = (code.load(code.vector, row + j, mask) for row in (target, source))
            code.store(old + new, target + j, mask)


def add_rows(table: np.ndarray, ids: np.ndarray, rows: np.ndarray) -> None:
    """table[ids[i]] += rows[i], for each i. `table` is float32, in C order."""
    ids, rows = np.ascontiguousarray(ids, np.int64), np.ascontiguousarray(rows, np.float32)
    if rows.shape != (len(ids), table.shape[1]) or ((ids < 0) | (ids >= len(table))).any():
        raise IndexError("the ids and the rows do not fit the table")  # machine code checks nothing
    addresses = (array.ctypes.data for array in (table, ids, rows))
    SIGNATURE(_add_rows(this_machine()))(*addresses, *rows.shape)
