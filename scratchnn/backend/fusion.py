"""`@fused`: one Python function, run as it is by NumPy, or compiled for the CPU or a GPU.

NumPy goes through memory once for every `*` and `tanh`, on one core, and CuPy launches a kernel for
each. So the function is called once on symbols (tracing.py), and what it did is planned as a few
products and kernels (planning.py). Later calls with the same shapes just run that program.
"""

import functools
import operator
import sys
import weakref
from collections.abc import Callable, Sequence
from types import FunctionType, MethodType
from typing import Any, cast

from scratchnn.backend.device import Array, current, xp
from scratchnn.backend.nested import NESTS, leaves, map_leaves
from scratchnn.backend.planning import Plan, Planner
from scratchnn.backend.processes import world
from scratchnn.backend.tape import by_numpy
from scratchnn.backend.tracing import (
    COMPARISONS,
    ITEM_SIZES,
    Symbol,
    Trace,
    UntraceableError,
    View,
    view_of,
)
from scratchnn.errors import InputError
from scratchnn.notices import notify
lazy from scratchnn.backend.cpu import program as cpu_program
lazy from scratchnn.backend.gpu import program as gpu_program

type Runner = Callable[[list[Array]], Any]  # from a call's arrays to its result

MAX_PROGRAMS = 4096  # for each function: it needs one for every combination of shapes
CONSTANTS = {type(None), bool, int, float, str, type}


def fused[Function: Callable[..., Any]](function: Function) -> Function:
    """Promise that a function computes from its arguments alone, so that it may be compiled.

    Arguments and results may be nested in tuples. An argument that is written to must not overlap
    another. If the function does something that cannot be compiled, NumPy or CuPy runs it as it is.
    """
    return cast(Function, Fused(function))


class Fused:
    """A function together with its compiled programs, which are freed when it is."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function, self.programs = function, Programs()
        self.__code__ = getattr(function, "__code__", None)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if keywords:
            return self._by_keyword(args, tuple(keywords.items()))
        run, arrays = self.programs.find(_record, self.function, args)
        return run(arrays) if run else by_numpy(self.function, *args)

    @functools.cached_property
    def _by_keyword(self) -> Fused:
        """The same function, which takes its keywords as pairs so that they can be traced."""
        function = self.function
        return Fused(lambda args, keywords: function(*args, **dict(keywords)))

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> str:
        return self.function.__qualname__  # pickle stores a function by its name


class Programs:
    """The programs of one function, by the shapes and the other arguments of the call."""

    def __init__(self) -> None:
        self.runners: dict[Any, Runner | None] = {}

    def find(
        self, record: Callable[..., Runner], function: Any, args: Any, name: str = ""
    ) -> tuple[Runner | None, list[Array]]:
        """Return the program, or None if there can be none, and the arrays among the arguments.

        If the function has a `name`, the user is told why it cannot be compiled.
        """
        arrays: list[Array] = []
        key = [record, current.gpu, world.local_size]
        if not current.fuse:
            return None, arrays
        if not _describe(args, xp.ndarray, arrays, key):
            _report(name, "it works on an object other than arrays, numbers and tuples of them")
            return None, arrays
        try:
            return self.runners[signature := tuple(key)], arrays
        except KeyError:
            run = _compile(record, function, args, arrays, name)
        if len(self.runners) >= MAX_PROGRAMS:
            self.runners.clear()
        self.runners[signature] = run
        return run, arrays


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
        elif kind is FunctionType or kind is Fused:
            key += weakref.ref(value), value.__code__  # a notebook's autoreload replaces the code
        elif not (isinstance(value, NESTS) and _describe(value, array_type, arrays, key)):
            return False
    return True


def _compile(record: Any, function: Any, args: Any, arrays: list[Array], name: str) -> Any:
    if not _are_compilable(arrays):
        return None
    try:
        return record(function, args, arrays)
    except UntraceableError as error:
        _report(name, str(error))
        return None


_reported: set[str] = set()


def _report(name: str, reason: str) -> None:
    if name and name not in _reported:
        _reported.add(name)
        notify(f"{name} cannot be compiled, so it runs as plain NumPy: {reason}")


def _are_compilable(arrays: list[Array]) -> bool:
    """The CPU computes in float32, and can also read masks and 16-bit weights.

    On a GPU the arrays must all be float32, or all float64. None may be empty or misaligned.
    """
    names = {str(array.dtype) for array in arrays}
    is_known = "float32" in names and names.issubset(ITEM_SIZES)
    if not (names in ({"float32"}, {"float64"}) if current.gpu else is_known):
        return False
    return not any(x.size == 0 or any(step % x.itemsize for step in x.strides) for x in arrays)


def is_debugging() -> bool:
    """Whether a debugger may want to stop in a cell. Colab always has one, so we ignore that."""
    is_watched = sys.gettrace() or sys.monitoring.get_tool(sys.monitoring.DEBUGGER_ID)
    return bool(is_watched) and not current.gpu and "google.colab" not in sys.modules


def new_trace(arrays: list[Array]) -> Trace:
    dtype = max((x.dtype for x in arrays), key=lambda dtype: dtype.itemsize)
    return Trace(dtype, adds_in_products=not current.gpu)


def require_one_type(arrays: list[Array]) -> None:
    if len({x.dtype for x in arrays}) > 1:
        raise UntraceableError("its arrays are of different types")


def strides_of(array: Array) -> tuple[int, ...]:
    return tuple(stride // array.itemsize for stride in array.strides)


def on_symbols(function: Callable[..., Any], args: Any, symbols: list[Symbol]) -> Any:
    """Call the function with a symbol for each array. It has to return symbols of numbers."""
    waiting = iter(symbols)
    try:
        result = function(
            *map_leaves(lambda x: next(waiting) if type(x) is xp.ndarray else x, args)
        )
    except InputError:
        raise
    except Exception as error:  # if it is a real mistake, the plain call will raise it again
        raise UntraceableError(error) from error
    for x in leaves(result):
        if type(x) is not Symbol or x.trace is not symbols[0].trace or x.node.name in COMPARISONS:
            raise UntraceableError("it returns something other than arrays of numbers")
    return result


def _record(function: Any, args: Any, arrays: list[Array]) -> Runner:
    """Trace the function, plan its work, and return a function that runs the plan."""
    trace = new_trace(arrays)
    views = [
        view_of(k, x.shape, strides_of(x))._replace(element=str(x.dtype))
        for k, x in enumerate(arrays)
    ]
    symbols = [trace.argument(view, x.shape) for view, x in zip(views, arrays, strict=True)]
    before = [x.place for x in symbols]
    result = on_symbols(function, args, symbols)

    plan, arguments = Plan(len(arrays), trace.dtype), [id(x) for x in symbols]
    wanted = [(x.place, views[k]) for k, x in enumerate(symbols) if x.place != before[k]]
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


def runner(plan: Plan, places: Any) -> Runner:
    """`places` is nested like the result, and holds the index of each array in the plan."""
    program = gpu_program.Program if current.gpu else cpu_program.Program
    run, pick = program(plan).run, _picker(places)
    return lambda arrays: pick(run(arrays))


def _picker(places: Any) -> Callable[[list[Array]], Any]:
    if not isinstance(places, tuple | list):
        return (lambda arrays: None) if places is None else operator.itemgetter(places)
    pickers, kind = list(map(_picker, places)), getattr(places, "_make", type(places))
    return lambda arrays: kind([pick(arrays) for pick in pickers])
