"""`@fused`: one Python function, run as it is by NumPy, or compiled for the CPU or a GPU.

NumPy goes through memory once for every `*` and `tanh`, on one core, and CuPy launches a kernel for
each. So the function is called once on symbols (tracing.py), and what it did is planned as a few
products and kernels (planning.py). Later calls with the same shapes just run that program.
"""

import functools
import operator
import sys
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, NamedTuple, cast

from scratchnn.backend.device import Array, current, xp
from scratchnn.backend.nested import NESTS, leaves, map_leaves
from scratchnn.backend.planning import Plan, Planner
from scratchnn.backend.processes import world
from scratchnn.backend.tape import by_numpy
from scratchnn.backend.tracing import (
    COMPARISONS,
    Node,
    Symbol,
    Trace,
    UntraceableError,
    View,
    view_of,
)
lazy from scratchnn.backend.cpu import program as cpu_program
lazy from scratchnn.backend.gpu import program as gpu_program

type Runner = Callable[[list[Array]], Any]  # from a call's arrays to its result

MAX_PROGRAMS = 4096  # one for each function and combination of shapes; they share their kernels
WATCHING = {"print", "breakpoint", "set_trace", "append"}  # code that names these wants numbers
CONSTANTS = {type(None), bool, int, float, str, type, FunctionType}


def fused[Function: Callable[..., Any]](function: Function) -> Function:
    """Mark a function of arrays for compiling. Arguments and results may be nested in tuples.

    An argument that is written to must not overlap another. A function that does something the
    tracer does not know still works, one NumPy or CuPy operation at a time.
    """

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        run, arrays = compiled(_record, (function, *args))
        return run(arrays) if run else by_numpy(function, *args)

    return cast(Function, call)


class Recording(NamedTuple):
    trace: Trace
    finish: Callable[[], Runner]  # plans and compiles it


class _Entry(NamedTuple):
    run: Runner | None
    nodes: Any = None  # of a reader's own code, to notice when a number in it has changed


_programs: dict[Any, _Entry] = {}


def compiled(record: Callable[..., Recording], args: Any) -> tuple[Runner | None, list[Array]]:
    """The program for these arguments, or None if there can be none; and the arrays among them."""
    arrays: list[Array] = []
    key = [record, current.gpu, world.local_size]
    if not current.fuse or not _describe(args, xp.ndarray, arrays, key):
        return None, arrays
    entry = _programs.get(signature := tuple(key))
    if entry is None or entry.nodes is not None:
        if len(_programs) >= MAX_PROGRAMS:
            _programs.clear()
        entry = _programs[signature] = _compile(record, args, arrays, entry)
    return entry.run, arrays


def _describe(values: Sequence[Any], array_type: type, arrays: list[Array], key: list[Any]) -> bool:
    """Put all that a program depends on into `key`. False if a value could be hiding arrays."""
    key.append(len(values))
    for value in values:
        kind = type(value)
        if kind is array_type:
            arrays.append(value)
            key += value.shape, value.strides, value.dtype
        elif kind in CONSTANTS:
            key += kind, value
        elif not (isinstance(value, NESTS) and _describe(value, array_type, arrays, key)):
            return False
    return True


def _compile(record: Any, args: Any, arrays: list[Array], earlier: _Entry | None) -> _Entry:
    code = [x for x in leaves(args) if callable(x)]
    if any(WATCHING & set(x.__code__.co_names) for x in code if isinstance(x, FunctionType)):
        return _Entry(None)
    try:
        trace, finish = record(args, arrays)
        if all((x.__module__ or "").startswith("scratchnn.") for x in code):
            return _Entry(finish())
        # A reader's code may use numbers that are not among its arguments, so it is traced at
        # every call. If they change even from one trace to the next, it is not compiled.
        if earlier and earlier.nodes == trace.nodes:
            return earlier
        if record(args, arrays).trace.nodes == trace.nodes:
            return _Entry(finish(), trace.nodes)
    except UntraceableError:
        pass
    return _Entry(None)


def is_debugging() -> bool:
    """Then a breakpoint may be waiting in a cell. Colab always has a debugger attached."""
    is_watched = sys.gettrace() or sys.monitoring.get_tool(sys.monitoring.DEBUGGER_ID)
    return bool(is_watched) and not current.gpu and "google.colab" not in sys.modules


def is_ours(part: Any) -> bool:
    """Whether an object runs only the library's code: no subclass, and no method replaced."""
    replaced = any(callable(getattr(type(part), x, None)) for x in getattr(part, "__dict__", {}))
    return type(part).__module__.startswith("scratchnn.") and not replaced


def new_trace(arrays: list[Array]) -> Trace:
    dtypes = {array.dtype for array in arrays}
    if len(dtypes) != 1 or (dtype := dtypes.pop()) not in ("f", "d" if current.gpu else "f"):
        raise UntraceableError("the arrays must all be float32; or on a GPU, all float64")
    if any(x.size == 0 or any(stride % x.itemsize for stride in x.strides) for x in arrays):
        raise UntraceableError("an array is empty, or its elements are not aligned")
    return Trace(dtype, adds_in_products=not current.gpu)


def strides_of(array: Array) -> tuple[int, ...]:
    return tuple(stride // array.itemsize for stride in array.strides)


def on_symbols(function: Callable[..., Any], args: Any, symbols: list[Symbol]) -> Any:
    """Call the function with a symbol for each array. It has to return symbols of numbers."""
    waiting = iter(symbols)
    try:
        result = function(
            *map_leaves(lambda x: next(waiting) if type(x) is xp.ndarray else x, args)
        )
    except Exception as error:  # if it is a real mistake, the plain call will raise it again
        raise UntraceableError(error) from error
    for x in leaves(result):
        if type(x) is not Symbol or x.trace is not symbols[0].trace or x.node.name in COMPARISONS:
            raise UntraceableError("it returns something other than its own arrays")
    outcome = map_leaves(lambda x: (x.place, x.shape), [result, symbols])
    symbols[0].trace.nodes.append(Node("outcome", (), 0, 0, outcome))  # it too may change
    return result


def _record(call: Any, arrays: list[Array]) -> Recording:
    (function, *args), trace = call, new_trace(arrays)
    views = [view_of(k, x.shape, strides_of(x)) for k, x in enumerate(arrays)]
    symbols = [trace.argument(view, x.shape) for view, x in zip(views, arrays, strict=True)]
    result = on_symbols(function, args, symbols)

    def finish() -> Runner:
        plan, arguments = Plan(len(arrays), trace.dtype), [id(x) for x in symbols]
        wanted = [(x.place, v) for x, v in zip(symbols, views, strict=True) if x.node.detail != v]
        plan.written = {view.array for _, view in wanted}

        def array_for(x: Symbol) -> int:
            if id(x) in arguments:
                return arguments.index(id(x))
            _, _, rows, columns, _ = x.node
            wanted.append((x.place, View(plan.new_array(*x.shape), rows, columns, columns)))
            return wanted[-1][1].array

        places = map_leaves(array_for, result)
        plan.stages = Planner(plan, trace.nodes, wanted, current.gpu).stages
        return runner(plan, places)

    return Recording(trace, finish)


def runner(plan: Plan, places: Any) -> Runner:
    """`places` is the result, with each array's number in the plan in place of the array."""
    program = gpu_program.Program if current.gpu else cpu_program.Program
    run, pick = program(plan).run, _picker(places)
    return lambda arrays: pick(run(arrays))


def _picker(places: Any) -> Callable[[list[Array]], Any]:
    if not isinstance(places, tuple | list):
        return (lambda arrays: None) if places is None else operator.itemgetter(places)
    pickers, kind = list(map(_picker, places)), getattr(places, "_make", type(places))
    return lambda arrays: kind([pick(arrays) for pick in pickers])
