"""Arrays for compiled code."""

import math

import numpy as np

LINE = 16  # floats in a cache line
DATA_FIELD = object.__basicsize__  # where NumPy's C interface has an array's address: PyArray_DATA


def aligned(shape: tuple[int, ...], dtype: str = "f") -> np.ndarray:
    """Empty, and starting on a cache line. A vector across two lines is slower to load."""
    size = math.prod(shape)
    memory = np.empty(size + LINE, dtype)
    start = -memory.ctypes.data // 4 % LINE
    return memory[start : start + size].reshape(shape)
