"""The few array operations that are done differently on the CPU and on a GPU."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from scratchnn.backend import cublas, processes
from scratchnn.backend.device import Array, current, xp
from scratchnn.backend.tracing import Symbol

BLOCK_SIZE = 1 << 15  # elements: a handful of such blocks fit in a core's L2 cache
FEW_ROWS = 8
STRIP = 32  # rows that the L1 cache can hold a line of, however far apart they lie


def matmul(a: Array, b: Array, *, out: Array = None, order: str = "C") -> Array:
    """`a @ b`, for two matrices or two stacks of them. `order` is the result's memory order."""
    if isinstance(a, Symbol):
        return a.matmul(b, order)
    if out is None:
        if len(a) == 1 and a.ndim == 2 and not current.gpu:  # one row is in both orders at once
            return a.dot(b)
        out = xp.empty((*a.shape[:-1], b.shape[-1]), a.dtype, order)
    if current.fuse:
        cublas.gemm(a, b, out)
    elif current.gpu:
        out[...] = a @ b
    elif a.ndim == b.ndim == 2 and 1 < len(a) <= FEW_ROWS and 10**6 < len(a) * b.size < 12 * 10**6:
        out[...] = _by_few_rows(a, b)
    else:
        np.matmul(a, b, out=out)
    return out


def _by_few_rows(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a @ b`, for a beam or a few samples: as a stack of products with 64 columns of b each.

    Above a million multiplications OpenBLAS first copies b, which takes longer than using it.
    """
    a, whole = np.ascontiguousarray(a), b.shape[1] // 64 * 64
    parts = a @ b[:, :whole].reshape(len(b), whole // 64, 64).swapaxes(0, 1)
    return np.hstack([parts.swapaxes(0, 1).reshape(len(a), whole), a @ b[:, whole:]])


def in_order(xs: Array, order: str) -> Array:
    """`xs` in "C" or in Fortran order. Arithmetic that mixes the two is several times slower.

    So is NumPy's own copy of a sequence, (N, T, D), which misses the cache at each element. A strip
    at a time does not. (CuPy's asfortranarray calls cuBLAS, and so cannot go into a graph.)
    """
    if xs.flags.f_contiguous if order == "F" else xs.flags.c_contiguous:
        return xs
    if current.gpu or xs.ndim != 3 or min(xs.shape[::2]) <= STRIP:
        return xs.copy(order)
    copy = xp.empty(xs.shape, xs.dtype, order)
    source, target = (xs, copy) if order == "F" else (xs.T, copy.T)
    for t, start in product(range(xs.shape[1]), range(0, len(source), STRIP)):
        target[start : start + STRIP, t] = source[start : start + STRIP, t]
    return copy


def add_in_place(x: Array, y: Array) -> None:
    """`x += y`, for equally many axes. CuPy goes through x in C order, whatever its own order."""
    if current.gpu and x.flags.f_contiguous:
        x, y = x.T, y.T
    x += y


def concatenate(*parts: Array) -> Array:
    """Join along the last axis, in the Fortran order that the time loop works in."""
    width = sum(part.shape[-1] for part in parts)
    joined = xp.empty(
        (*parts[0].shape[:-1], width), np.result_type(*(part.dtype for part in parts)), "F"
    )
    start = 0
    for part in parts:
        joined[..., start : start + part.shape[-1]] = part
        start += part.shape[-1]
    return joined


def stacked(*parts: Array) -> Array:
    """Matrices one above another, starting on a cache line, where BLAS reads them fastest."""
    rows, columns = sum(map(len, parts)), parts[0].shape[1]
    memory = xp.empty(rows * columns + 64, parts[0].dtype)
    start = 0 if current.gpu else -memory.ctypes.data % 64 // memory.itemsize
    joined, row = memory[start : start + rows * columns].reshape(rows, columns), 0
    for part in parts:
        joined[row : row + len(part)] = part
        row += len(part)
    return joined


def blocks(*arrays: Array, size: int = BLOCK_SIZE) -> Iterator[Sequence[Array]]:
    """Matching runs of rows, so that a chain of operations finds its operands in the cache.

    A GPU takes the arrays whole.
    """
    first = arrays[0]
    if current.gpu or first.size <= size:
        yield arrays
        return
    rows = max(1, size * len(first) // first.size)
    for start in range(0, len(first), rows):
        yield [array[start : start + rows] for array in arrays]


def rescale(arrays: Sequence[Array], factor: Array) -> None:
    """Multiply in place; a factor of NaN gives zeros.

    The CPU skips a factor of 1. A GPU would have to wait to find out.
    """
    if current.gpu or factor != 1:
        is_nan = factor != factor
        for array in arrays:
            array *= factor
            if current.gpu or is_nan:
                xp.copyto(array, 0, where=is_nan)


def random_generator() -> Any:
    """A generator on the device, seeded from `np.random`, and different on each MPI rank."""
    seed = int(np.random.randint(2**31)) + (processes.world.rank << 31)
    if current.gpu:
        return xp.random.Generator(xp.random.XORWOW(seed, size=1 << 16))
    return np.random.default_rng(seed)


class Scalars:
    """Numbers that change from step to step, such as a learning rate.

    A kernel or a CUDA graph would freeze a Python float, so on a GPU they live in its memory.
    """

    def __init__(self) -> None:
        self.values: list[Any] = []
        self._memory: Array = None

    def set(self, values: Sequence[float], dtype: Any) -> None:
        if not current.gpu:
            self.values = [float(value) for value in values]
            return
        if self._memory is None:
            self._memory = xp.empty(len(values), dtype)
            self.values = [self._memory[i : i + 1].reshape(()) for i in range(len(values))]
        self._memory[...] = xp.asarray(np.array(values, dtype))
