"""Arrays for compiled code."""

import ctypes
import math

import numpy as np

LINE = 16  # floats in a cache line
DATA_FIELD = object.__basicsize__  # where NumPy's C interface has an array's address: PyArray_DATA


def aligned(shape: tuple[int, ...], dtype: str = "f") -> np.ndarray:
    """Return an empty array that starts on a cache line. A vector across two lines loads slowly."""
    size = math.prod(shape)
    memory = np.empty(size + LINE, dtype)
    start = -ctypes.c_size_t.from_address(id(memory) + DATA_FIELD).value // 4 % LINE
    return memory[start : start + size].reshape(shape)
