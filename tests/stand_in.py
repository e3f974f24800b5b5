"""A strict stand-in for CuPy, so that the GPU path can be tested where there is no GPU.

Its arrays are NumPy arrays in a wrapper that refuses what CuPy refuses: mixing host and device,
and, while a graph is recorded, anything that crosses between them. Recording runs nothing, and a
replay runs no Python of the library's. Generated kernels are compiled by g++ and run on raw
pointers, as are the cuBLAS calls.

As in CuPy, a ufunc's result is in C order, `flags` has no `writeable`, an axis of size 1 may have
any stride, and a graph does not keep alive the arrays that it uses. Threads are not imitated.
"""

import collections
import contextlib
import ctypes
import functools
import re
import subprocess
import tempfile
import weakref
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

state = SimpleNamespace(recording=None, stream=0, reads=0, launches=0, replays=0, sources=set())
state.borrowed = []  # the arrays from outside that the graph being recorded uses


def launch(work):
    """What a kernel launch does: run now, or go into the graph being recorded."""
    state.launches += 1
    if state.recording is None:
        work()
    else:
        state.recording.append(work)


def cross(what):
    if state.recording is not None:
        raise RuntimeError(f"{what} is illegal under capture")


def unwrap(value):
    if isinstance(value, ndarray):
        return value._used()
    if isinstance(value, tuple):
        return tuple(unwrap(item) for item in value)
    if isinstance(value, np.ndarray | list):
        raise TypeError("a host array was mixed with device arrays")
    return value


def compute(function, *args, **options):
    """A function that returns a new array, or a view of its argument."""
    first, args = args[0], unwrap(args)
    with np.errstate(all="ignore"):
        result = np.asarray(function(*args, **options))
    if isinstance(function, np.ufunc) or function is np.where:
        result = result.copy("C")
    if isinstance(first, ndarray) and np.may_share_memory(args[0], result):
        return ndarray(result, first if first.base is None else first.base)
    state.launches += 1
    if state.recording is not None:
        poison(result)
        state.recording.append(lambda: np.copyto(result, function(*args, **options)))
    return ndarray(result)


def poison(array):
    array[...] = np.nan if array.dtype.kind == "f" else 0
    return array


class ndarray(NDArrayOperatorsMixin):
    __cuda_array_interface__ = None

    def __init__(self, array, base=None):
        self._array, self.base = array, base
        self._is_in_graph_pool = state.recording is not None

    def _used(self):
        owner = self if self.base is None else self.base
        if state.recording is not None and not owner._is_in_graph_pool:
            state.borrowed.append(weakref.ref(owner))
        return self._array

    @property
    def strides(self):
        pairs = zip(self.shape, self._array.strides, strict=True)
        return tuple(stride if size != 1 else 1009 * self.itemsize for size, stride in pairs)

    @property
    def flags(self):
        names = ("c_contiguous", "f_contiguous", "owndata")
        return collections.namedtuple("Flags", names)(
            *(getattr(self._array.flags, x) for x in names)
        )

    def __array_function__(self, function, types, args, options):
        return getattr(cupy, function.__name__)(*args, **options)

    def __getattr__(self, name):
        if name in ("shape", "dtype", "ndim", "size", "itemsize"):
            return getattr(self._array, name)
        if name in [
            "reshape",
            "ravel",
            "repeat",
            "swapaxes",
            "astype",
            "take",
            "sum",
            "mean",
            "max",
            "argmax",
            "all",
        ]:
            return functools.partial(compute, getattr(np.ndarray, name), self)
        raise AttributeError(name)

    T = property(lambda self: ndarray(self._array.T, self if self.base is None else self.base))
    data = property(lambda self: SimpleNamespace(ptr=self._used().ctypes.data))

    def copy(self, order="C"):
        return compute(np.ndarray.copy, self, order)

    def fill(self, value):
        self[...] = value

    def get(self):
        cross("reading back")
        state.reads += 1
        return self._array.copy()

    def __float__(self):
        return float(self.get())

    def __int__(self):
        return int(self.get())

    def __bool__(self):
        return bool(self.get())

    def __len__(self):
        return len(self._array)

    def __iter__(self):
        return (self[k] for k in range(len(self)))

    def __array__(self, *args, **options):
        raise TypeError("implicit conversion to a NumPy array is not allowed")

    def __getitem__(self, index):
        index = index if isinstance(index, tuple) else (index,)
        if any(isinstance(part, ndarray) and part.dtype == bool for part in index):
            cross("a boolean mask")
        if not any(part is Ellipsis for part in index):
            index = (*index, Ellipsis)  # a 0-d view, as in CuPy, and not a scalar
        return compute(lambda array, *index: array[index], self, *index)

    def __setitem__(self, index, value):
        launch(functools.partial(self._used().__setitem__, unwrap(index), unwrap(value)))

    def __array_ufunc__(self, ufunc, method, *inputs, out=None):
        if ufunc is np.matmul:
            cross("CuPy's own matrix product")
        if method == "at":
            return launch(functools.partial(ufunc.at, *unwrap(inputs)))
        if out is None:
            return compute(ufunc, *inputs)
        launch(functools.partial(ufunc, *unwrap(inputs), out=unwrap(out)))
        return out[0]


def asarray(value, dtype=None):
    if isinstance(value, ndarray):
        return compute(np.asarray, value, dtype)
    cross("uploading")
    return ndarray(np.array(value, dtype))


class Generator:
    def __init__(self, seed):
        cross("seeding a generator")
        self.rng = np.random.default_rng(seed)

    def random(self, shape, dtype):
        out = poison(np.empty(shape, dtype))
        launch(lambda: self.rng.random(dtype=dtype, out=out))
        return ndarray(out)


class Stream:
    def __init__(self, non_blocking):
        self.ptr = id(self)

    def __enter__(self):
        state.stream = self.ptr

    def __exit__(self, *error):
        state.stream = 0

    def begin_capture(self):
        state.recording, state.borrowed = [], []

    def end_capture(self):
        recorded, borrowed, state.recording = state.recording, state.borrowed, None

        def replay():
            state.replays += 1
            assert all(array() is not None for array in borrowed), "a graph uses freed memory"
            for work in recorded:
                work()

        return SimpleNamespace(launch=replay)


CPU_PRELUDE = """
typedef struct { long long x; } Index;
static Index blockIdx, blockDim, threadIdx;
#define __global__ static
#define UNARY(F) static inline float F(float x) { return __builtin_##F##f(x); } \\
                 static inline double F(double x) { return __builtin_##F(x); }
UNARY(tanh) UNARY(sqrt) UNARY(exp) UNARY(log) UNARY(fabs)
#define pow __builtin_pow
"""


@functools.cache
def compile_for_cpu(source):
    """The kernel as a C function that loops over the grid, and its parameters' C types."""
    parameters = [p.split() for p in re.search(r"fused\((.*)\)", source)[1].split(", ")]
    declared, names = ", ".join(map(" ".join, parameters)), ", ".join(p[1] for p in parameters)
    runner = f"""extern "C" void run(size blocks, size threads, {declared}) {{
        blockDim.x = threads;
        for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++)
            for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++) fused({names});
    }}"""
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "kernel.so"
        code = CPU_PRELUDE + source.replace('extern "C" ', "") + runner
        command = ["g++", "-shared", "-fPIC", "-xc++", "-", "-o", library]
        subprocess.run(command, input=code, text=True, check=True)
        return ctypes.CDLL(str(library)).run, [p[0] for p in parameters]


class RawKernel:
    def __init__(self, source, name):
        state.sources.add(source)
        self.run, self.types = compile_for_cpu(source)

    def __call__(self, grid, block, args):
        assert [type(a) for a in args] == [ndarray if t == "real*" else int for t in self.types]
        values = [
            ctypes.c_longlong(a if type(a) is int else a.data.ptr) for a in (*grid, *block, *args)
        ]
        assert 8 * len(args) <= 4096, "a kernel's parameters are limited to 4,096 bytes"
        memory = [a._array for a in args if type(a) is ndarray]
        launch(lambda memory=memory: self.run(*values))


class Cublas:
    """The calls that the library makes, as the cuBLAS manual defines them: column-major."""

    stream, has_workspace = 0, False

    def cublasCreate_v2(self, handle):
        return 0

    def cublasSetStream_v2(self, handle, stream):
        self.stream, self.has_workspace = stream.value or 0, False
        return 0

    def cublasSetWorkspace_v2(self, handle, pointer, size):
        self.has_workspace = True
        return 0

    def cublasGemmEx(self, *args):
        none = [ctypes.c_longlong(0)]
        parts = args[:10], none, args[10:13], none, args[13:17], none, [1], args[17:]
        return self.cublasGemmStridedBatchedEx(*(arg for part in parts for arg in part))

    def cublasGemmStridedBatchedEx(self, handle, trans_a, trans_b, m, n, k, alpha, *rest):
        A, B, beta, C, (count, compute_type, _) = (
            rest[:4],
            rest[4:8],
            rest[8],
            rest[9:13],
            rest[13:],
        )
        assert self.stream == state.stream and self.has_workspace
        real = {68: ctypes.c_float, 77: ctypes.c_float, 70: ctypes.c_double}[compute_type]
        assert type(alpha._obj) is real and (alpha._obj.value, beta._obj.value) == (1, 0)

        def matrices(pointer, data_type, leading, stride, rows, columns, transposed):
            assert real is (ctypes.c_float, ctypes.c_double)[data_type]
            rows, columns = (columns, rows) if transposed else (rows, columns)
            assert leading >= rows, "CUBLAS_STATUS_INVALID_VALUE"
            first = np.ctypeslib.as_array(ctypes.cast(pointer, ctypes.POINTER(real)), (1,))
            strides = [first.itemsize * s for s in (stride.value, 1, leading)]
            stack = np.lib.stride_tricks.as_strided(first, (count, rows, columns), strides)
            return stack.swapaxes(1, 2) if transposed else stack

        a, b, c = matrices(*A, m, k, trans_a), matrices(*B, k, n, trans_b), matrices(*C, m, n, 0)
        launch(lambda: np.matmul(a, b, out=c))
        return 0


def _allocate(function):
    def allocate(*args, **options):
        array = poison(function(*unwrap(args), **options))
        if state.recording is not None:  # a graph's memory lasts, and is dirty at each replay
            state.recording.append(lambda: poison(array))
        return ndarray(array)

    return allocate


cupy = ModuleType("cupy")
cupy.ndarray, cupy.asarray, cupy.RawKernel = ndarray, asarray, RawKernel
cupy.empty, cupy.empty_like = _allocate(np.empty), _allocate(np.empty_like)
for _name in (
    *("zeros", "ones", "full", "zeros_like", "arange", "where", "maximum", "minimum", "log"),
    *("sqrt", "logaddexp", "broadcast_to"),
    *("isfinite", "eye"),
):
    setattr(cupy, _name, functools.partial(compute, getattr(np, _name)))
cupy.add = np.add
cupy.concatenate = lambda parts: compute(lambda *arrays: np.concatenate(arrays), *parts)
cupy.ndim, cupy.shape = lambda x: x.ndim, lambda x: x.shape
cupy.copyto = lambda array, value, where: launch(
    functools.partial(np.copyto, unwrap(array), value, where=unwrap(where))
)
cupy.matmul = lambda a, b, *, out: np.matmul(a, b, out=out)
cupy.random = SimpleNamespace(Generator=Generator, XORWOW=lambda seed, size: seed)
cupy.get_default_memory_pool = lambda: SimpleNamespace(free_bytes=lambda: 0)
cupy.cuda = SimpleNamespace(
    Device=lambda number=0: SimpleNamespace(id=number, use=lambda: None),
    MemoryPool=lambda allocator: SimpleNamespace(malloc=None),
    Stream=Stream,
    get_current_stream=lambda: SimpleNamespace(ptr=state.stream),
    runtime=SimpleNamespace(
        getDeviceCount=lambda: 1, getDeviceProperties=lambda number: {"name": b"stand-in"}
    ),
    using_allocator=lambda malloc: contextlib.nullcontext(),
)
