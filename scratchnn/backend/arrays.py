"""The few array operations, other than `scan` and `@fused`, that differ from device to device."""

import contextlib
import functools
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
lazy from threadpoolctl import ThreadpoolController

from scratchnn.backend import processes
from scratchnn.backend.device import Array, current, xp
from scratchnn.backend.fusion import (
    Programs,
    Runner,
    fused,
    new_trace,
    require_one_type,
    strides_of,
)
from scratchnn.backend.gpu import cublas
from scratchnn.backend.planning import Plan, Product
from scratchnn.backend.tape import by_numpy
from scratchnn.backend.tracing import Symbol, UntraceableError, View
lazy from scratchnn.backend.cpu.program import Program, stacked_products
lazy from scratchnn.backend.cpu.scatter import add_rows

# For a table of up to this many rows, a product with one-hot vectors is faster than `add.at`.
SMALL_TABLE = 256


def matmul(a: Array, b: Array, *, out: Array | None = None) -> Array:
    """`a @ b`, for two matrices or two stacks of them. Inside `@fused`, just write `@`."""
    if isinstance(a, Symbol):
        return np.matmul(a, b, **({} if out is None else {"out": out}))
    if current.gpu and current.fuse:
        out = xp.empty((*a.shape[:-1], b.shape[-1]), a.dtype) if out is None else out
        if a.ndim == 4:  # cuBLAS takes one axis of matrices
            for k in range(a.shape[1]):
                cublas.gemm(a[:, k], b[:, k], out[:, k])
        else:
            cublas.gemm(a, b, out)
        return out
    if (
        out is not None
        and a.ndim == 2
        and (current.gpu or not any(np.may_share_memory(out, x) for x in (a, b)))
    ):
        _product_into(out, a, b)
        return out
    run, arrays = _stack_programs.find(_record_stack, None, (a, b)) if a.ndim > 2 else (None, [])
    product = run(arrays) if run else _product(a, b)
    if out is None:
        return product
    out[...] = product
    return out


@fused
def _product(a: Array, b: Array) -> Array:
    return a @ b


@fused
def _product_into(out: Array, a: Array, b: Array) -> None:
    out[...] = a @ b


_stack_programs = Programs()


def _record_stack(function: None, call: Any, arrays: list[Array]) -> Runner:
    require_one_type(arrays)
    trace, (a, b) = new_trace(arrays), call
    if len(arrays) != 2 or a.ndim > 4 or a.shape[:-2] != b.shape[:-2] or a.shape[-1] != b.shape[-2]:
        raise UntraceableError("these are not two stacks of matrices that fit")

    plan, shape = Plan(2, trace.dtype), (*a.shape[:-1], b.shape[-1])
    out = plan.new_array(*shape), shape, [int(np.prod(shape[k + 1 :])) for k in range(a.ndim)]
    each: Any = [out, (0, a.shape, strides_of(a)), (1, b.shape, strides_of(b))]
    views = [View(k, *sizes[-2:], *strides[-2:]) for k, sizes, strides in each]
    moves = [(0, *strides[:-2])[-2:] for *_, strides in each]
    run = Program(plan, [stacked_products(Product(*views), (1, *shape[:-2])[-2:], moves)]).run
    return lambda arrays: run(arrays)[2]


@fused
def add(a: Array, b: Array) -> Array:
    """Return `a + b`. Unlike NumPy's addition, this uses every core."""
    return a + b


def zeros_like(x: Array) -> Array:
    """Unlike the result of `np.zeros_like`, this array uses no memory until it is written to."""
    return xp.zeros(x.shape, x.dtype, "F" if x.T.flags.c_contiguous else "C")


def concatenate(*parts: Array) -> Array:
    """Join along the last axis."""
    if isinstance(parts[0], Symbol):
        return parts[0].join(*parts[1:]) if len(parts) > 1 else parts[0]
    if not current.gpu:
        return by_numpy(np.concatenate, parts, -1)
    width, dtype = sum(x.shape[-1] for x in parts), np.result_type(*(x.dtype for x in parts))
    joined, start = xp.empty((*parts[0].shape[:-1], width), dtype), 0
    for part in parts:  # CuPy's concatenate may copy from the host, which a graph forbids
        joined[..., start : start + part.shape[-1]] = part
        start += part.shape[-1]
    return joined


# The sequences that are views of the start of a longer buffer, so that they can grow in place.
_with_room: Any = weakref.WeakValueDictionary()


def extended(sequence: Array, steps: Array) -> Array:
    """Join (N, S, ...) and (N, T, ...) along time. A KV cache grows in this way.

    The result has spare room after it, so the next call usually copies only the new steps.
    """
    (N, S, *rest), length = sequence.shape, sequence.shape[1] + steps.shape[1]
    buffer = sequence.base if _with_room.pop(id(sequence), None) is sequence else None
    if buffer is None or buffer.shape[1] < length:
        buffer = xp.empty(
            (N, length if current.gpu else length + 8 + length // 4, *rest), sequence.dtype
        )
        buffer[:, :S] = sequence
    buffer[:, S:length] = steps
    longer = buffer[:, :length]
    if not current.gpu:
        _with_room[id(longer)] = longer
    return longer


def sum_by_id(ids: Array, rows: Array, out: Array, picked: Array | None = None) -> None:
    """out[v] = the sum of the rows whose id is v. `out` is in C order.

    With `picked`, the rows are `rows[picked]`. Compiled code does not have to make that array.
    """
    V, D = out.shape
    if current.fuse and not current.gpu and out.dtype == np.float32 and out.flags.c_contiguous:
        out.fill(0)
        add_rows(out, ids, rows, np.arange(len(rows)) if picked is None else picked)
        return
    rows = rows if picked is None else rows.take(picked, axis=0)
    if V <= SMALL_TABLE:
        matmul((xp.arange(V)[:, None] == ids).astype(out.dtype), rows, out=out)
    else:
        out.fill(0)
        places = ids[:, None] * D + xp.arange(D)  # add.at is only fast in one dimension
        xp.add.at(out.reshape(-1), places.ravel(), rows.ravel())


def sum_of_squares(arrays: Sequence[Array]) -> Array:
    arrays = [x.T if x.flags.f_contiguous else x for x in arrays if x.size]
    if current.fuse and not current.gpu:
        return np.concatenate(_squares_by_row(arrays), axis=None).sum()
    squares = xp.empty((len(arrays), 1, 1), arrays[0].dtype)
    for index, x in enumerate(arrays):
        matmul(flat := x.reshape(1, -1), flat.T, out=squares[index])
    return squares.sum()


@fused
def _squares_by_row(arrays: Sequence[Array]) -> list[Array]:
    return [(x * x).sum(axis=-1, keepdims=True) for x in arrays]


def may_be_true(condition: Array) -> bool:
    """Whether any element is true. On a GPU we just say yes, because looking would make us wait."""
    return not isinstance(condition, np.ndarray | np.generic) or bool(condition.any())


def rescale(arrays: Sequence[Array], factor: Array) -> None:
    """Multiply the arrays in place. If the factor is NaN, fill them with zeros."""
    if may_be_true(factor != 1):
        is_nan, factor = factor != factor, xp.asarray(factor, arrays[0].dtype)
        for array in arrays:
            _multiply(array, factor)
            if may_be_true(is_nan):
                xp.copyto(array, 0, where=is_nan)


@fused
def _multiply(array: Array, factor: Array) -> None:
    array *= factor


def random_generator() -> Any:
    """A generator on the device, seeded from `np.random`, and different on each MPI rank."""
    seed = int(np.random.randint(2**31)) + (processes.world.rank << 31)
    if current.gpu:
        return xp.random.Generator(xp.random.XORWOW(seed, size=1 << 16))
    return np.random.default_rng(seed)


@functools.cache
def _blas() -> Any:
    return ThreadpoolController()


@contextlib.contextmanager
def quiet_blas() -> Iterator[None]:
    """Run NumPy's BLAS on one thread, because its idle threads would take the cores from ours."""
    with _blas().limit(limits=1) if current.fuse and not current.gpu else contextlib.nullcontext():
        yield


class Scalars:
    """Numbers that change from step to step, such as a learning rate.

    A compiled program or a CUDA graph would freeze a Python float, so they live in an array.
    """

    def __init__(self) -> None:
        self._memory: Any = None

    def set(self, values: Sequence[float], dtype: Any) -> None:
        if self._memory is None:
            self._memory = xp.empty(len(values), dtype)
        self._memory[...] = xp.asarray(np.array(values, dtype))

    def get(self) -> list[Array]:
        return [self._memory[k, ...] for k in range(len(self._memory))]
