"""`@fused`: one Python function, run as it is by NumPy and as generated kernels on a GPU.

Plain CuPy launches a kernel for every `*` and `tanh`, some twenty for one LSTM step, and the
launches cost more than the arithmetic. So the function is called once on symbols in place of
arrays (tracing.py). That yields a short program of matrix products (cublas.py) and of kernels
that do all the elementwise work between them (kernels.py). Later calls just run the program.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from scratchnn.backend import cublas
from scratchnn.backend.device import Array, current, is_on_gpu, xp
from scratchnn.backend.kernels import Kernel
from scratchnn.backend.nested import map_leaves
from scratchnn.backend.tracing import Product, Slot, Symbol, Trace, UntraceableError

Function = TypeVar("Function", bound=Callable[..., Any])

MAX_PROGRAMS = 512  # for each function; one per combination of shapes and strides


def fused(function: Function) -> Function:
    """Mark a function of matrices, whose result depends on its arguments alone, for fusion.

    Arguments and results may be nested in tuples and lists. An argument that is written to must
    not overlap another. A function that does something the tracer does not know still works,
    one CuPy operation at a time.
    """
    programs: dict[Any, Program | None] = {}

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        if not current.fuse:
            return function(*args)
        arrays: list[Array] = []
        try:
            key = _signature(args, arrays)
        except UntraceableError:
            return function(*args)
        if key not in programs:
            if len(programs) == MAX_PROGRAMS:
                del programs[next(iter(programs))]
            programs[key] = _compile(function, args, arrays)
        program = programs[key]
        return program.run(arrays) if program else function(*args)

    return cast(Function, call)


def _signature(value: Any, arrays: list[Array]) -> Any:
    """All that a program depends on. Collects the arrays on the way."""
    if isinstance(value, tuple | list):
        return tuple([_signature(item, arrays) for item in value])
    if isinstance(value, xp.ndarray):
        arrays.append(value)
        return value.shape, value.strides, value.dtype
    if value is None or isinstance(value, int | float | str | type):
        return value
    raise UntraceableError("an argument is a symbol already, or could be hiding arrays")


def _compile(function: Callable[..., Any], args: Any, arrays: list[Array]) -> "Program | None":
    try:
        trace = Trace(arrays)
        symbols: Iterator[Symbol] = iter(trace.arguments)
        result = function(*map_leaves(lambda x: next(symbols) if is_on_gpu(x) else x, args))
        result = map_leaves(trace.result, result)
        trace.finish()
    except Exception:  # not traceable; if it is a real mistake, the plain call will raise it again
        return None
    return Program(trace, result)


class Program:
    def __init__(self, trace: Trace, result: Any) -> None:
        self.dtype, self.result = trace.dtype, result
        self.temporaries = trace.slots[len(trace.arguments) :]
        self.steps = [
            step if isinstance(step, Product) else Kernel(step, trace.dtype) for step in trace.steps
        ]

    def run(self, arguments: list[Array]) -> Any:
        arrays = arguments + [xp.empty(s.shape, self.dtype, s.order) for s in self.temporaries]
        for step in self.steps:
            if isinstance(step, Product):
                cublas.gemm(*(view.of(arrays) for view in step))
            else:
                step.launch(arrays)
        return map_leaves(lambda x: arrays[x.index] if isinstance(x, Slot) else x, self.result)
