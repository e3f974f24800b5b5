"""Matrix products on the GPU, straight through cuBLAS.

CuPy's own `@` refuses to run while a CUDA graph is being recorded, and copies an operand that is
a slice. cuBLAS does neither.
"""

import ctypes
import functools
import os
import threading
from ctypes import byref, c_longlong, c_size_t, c_void_p
from typing import Any, NamedTuple

from scratchnn.errors import DeviceError

WORKSPACE_BYTES = 32 << 20  # NVIDIA's advice for Hopper; cuBLAS may not allocate inside a graph

# From library_types.h and cublas_api.h.
CUDA_R_32F, CUDA_R_64F = 0, 1
COMPUTE_32F, COMPUTE_64F, COMPUTE_32F_FAST_TF32 = 68, 70, 77
GEMM_DEFAULT = -1
STATUS_ALLOC_FAILED = 3


class Matrices(NamedTuple):
    """One matrix, or a stack of them. The strides count elements."""

    address: int
    shape: Any
    strides: Any


class Layout(NamedTuple):
    """A matrix as cuBLAS sees it: columns that start `leading` elements apart."""

    transposed: bool  # what lies in those columns is the matrix's rows
    leading: int


def layout(shape: tuple[int, ...], strides: tuple[int, ...], itemsize: int) -> Layout | None:
    """How the last two axes can be handed to cuBLAS, or None if they must be copied first."""
    rows, columns = shape[-2:]
    down, across = (stride // itemsize for stride in strides[-2:])
    if (rows == 1 or down == 1) and (columns == 1 or across >= rows):
        return Layout(False, across if columns > 1 else rows)
    if (columns == 1 or across == 1) and (rows == 1 or down >= columns):
        return Layout(True, down if rows > 1 else columns)
    return None


def load_library() -> Any:
    from cuda.pathfinder import load_nvidia_dynamic_lib

    return ctypes.CDLL(load_nvidia_dynamic_lib("cublas").abs_path)


class _Handle:
    def __init__(self, cupy: Any, thread: int) -> None:
        """Each thread has its own handle, because a handle remembers the current stream."""
        self.library, self.pointer = load_library(), c_void_p()
        _check(self.library.cublasCreate_v2(byref(self.pointer)))
        self.workspace = cupy.empty(WORKSPACE_BYTES, "uint8")
        self.stream: int | None = None
        self.float32 = COMPUTE_32F_FAST_TF32 if os.environ.get("CUPY_TF32") == "1" else COMPUTE_32F

    def use(self, stream: int) -> None:
        if stream != self.stream:  # setting the stream resets the workspace, so that comes second
            _check(self.library.cublasSetStream_v2(self.pointer, c_void_p(stream)))
            workspace = c_void_p(self.workspace.data.ptr), c_size_t(WORKSPACE_BYTES)
            _check(self.library.cublasSetWorkspace_v2(self.pointer, *workspace))
            self.stream = stream


_handle = functools.cache(_Handle)


def _check(status: int) -> None:
    if status == STATUS_ALLOC_FAILED:
        raise MemoryError("cuBLAS is out of GPU memory")
    if status:
        raise DeviceError(f"cuBLAS failed with status {status}")


def gemm(a: Any, b: Any, out: Any) -> None:
    """`out[...] = a @ b`, for matrices or for stacks of them."""
    import cupy

    (m, k), n, stack = a.shape[-2:], b.shape[-1], out.shape[:-2]
    if (a.shape, b.shape, out.shape) != ((*stack, m, k), (*stack, k, n), (*stack, m, n)):
        raise ValueError(f"cannot multiply {a.shape} by {b.shape} into {out.shape}")
    if not a.dtype == b.dtype == out.dtype or out.dtype.char not in "fd":
        raise TypeError(f"cannot multiply {a.dtype} by {b.dtype} into {out.dtype}")
    if not all(isinstance(x, cupy.ndarray) for x in (a, b, out)):
        raise TypeError("an array is on the CPU: call set_device before building layers or models")

    if a.size == 0 or b.size == 0:  # cuBLAS refuses a leading dimension of 0
        out.fill(0)
        return

    a, b, c = (x if layout(x.shape, x.strides, x.itemsize) else x.copy("C") for x in (a, b, out))
    found = (Matrices(x.data.ptr, x.shape, [s // x.itemsize for s in x.strides]) for x in (a, b, c))
    multiply(next(found), next(found), next(found), out.dtype)
    if c is not out:
        out[...] = c


def multiply(a: Matrices, b: Matrices, c: Matrices, dtype: Any) -> None:
    """Compute c = a @ b, for matrices that cuBLAS can read without a copy."""
    import cupy

    (m, k), n, stack = a.shape[-2:], b.shape[-1], c.shape[:-2]
    layouts: list[Any] = [layout(x.shape, x.strides, 1) for x in (a, b, c)]
    flipped = layouts[2].transposed
    if flipped:  # cuBLAS writes columns, so have it compute c.T = b.T @ a.T
        a, b, m, n, layouts = b, a, n, m, [layouts[1], layouts[0], layouts[2]]

    handle = _handle(cupy, threading.get_ident())
    handle.use(cupy.cuda.get_current_stream().ptr)
    is_single = dtype.char == "f"
    real = ctypes.c_float if is_single else ctypes.c_double
    data_type, compute = (CUDA_R_32F, handle.float32) if is_single else (CUDA_R_64F, COMPUTE_64F)
    A, B, C = (
        [c_void_p(x.address), data_type, found.leading, *map(c_longlong, x.strides[:-2])]
        for x, found in zip((a, b, c), layouts, strict=True)
    )
    transposes = [int(found.transposed != flipped) for found in layouts[:2]]
    call = handle.library.cublasGemmStridedBatchedEx if stack else handle.library.cublasGemmEx
    operands = [byref(real(1)), *A, *B, byref(real(0)), *C]  # c = 1 * a @ b + 0 * c
    _check(call(handle.pointer, *transposes, m, n, k, *operands, *stack, compute, GEMM_DEFAULT))
