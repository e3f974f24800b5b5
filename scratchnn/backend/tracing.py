"""Running a function on symbols, to record what it would do to arrays.

Elementwise operations only build expressions. An expression is computed when it has to be in
memory: because it is assigned, returned or goes into a matrix product.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from scratchnn.backend.device import Array

C_OPERATIONS = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "negative": "-{}",
    "power": "pow({}, {})",
    "square": "{0} * {0}",
    "sqrt": "sqrt({})",
    "exp": "exp({})",
    "log": "log({})",
    "tanh": "tanh({})",
    "absolute": "fabs({})",
    "maximum": "{0} > {1} || {0} != {0} ? {0} : {1}",  # NaN wins, as in NumPy
    "minimum": "{0} < {1} || {0} != {0} ? {0} : {1}",
    "greater": "{} > {}",
    "less": "{} < {}",
}


class UntraceableError(Exception):
    """The function does something that has no translation."""


@dataclass(frozen=True)
class Slot:
    """An array of the program: an argument or a temporary. Strides count elements."""

    index: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def order(self) -> str:
        return "F" if len(self.shape) == 2 and self.strides[0] < self.strides[1] else "C"


@dataclass(frozen=True)
class View:
    """Columns `start` to `stop` of a slot."""

    slot: Slot
    start: int
    stop: int

    @staticmethod
    def whole(slot: Slot) -> "View":
        return View(slot, 0, slot.shape[-1] if slot.shape else 1)

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.slot.shape[:-1], self.stop - self.start) if self.slot.shape else ()

    def of(self, arrays: Sequence[Array]) -> Array:
        return arrays[self.slot.index][..., self.start : self.stop]


@dataclass(frozen=True, eq=False)
class Operation:
    name: str  # one of C_OPERATIONS
    operands: tuple["Expression", ...]
    shape: tuple[int, ...]


Expression = View | Operation | float
Assignments = dict[View, Expression]  # what one kernel does: all its reads, then all its writes


class Product(NamedTuple):
    a: View
    b: View
    out: View


def _shape(expression: Expression) -> tuple[int, ...]:
    return () if isinstance(expression, float) else expression.shape


def _reads(expression: Expression) -> set[Slot]:
    if isinstance(expression, Operation):
        return set().union(*map(_reads, expression.operands))
    return {expression.slot} if isinstance(expression, View) else set()


def _columns(expression: Expression, start: int, stop: int) -> Expression:
    """A slice of a sum is the sum of the slices, and so on down to the arrays."""
    if isinstance(expression, float) or expression.shape[-1:] in ((), (1,)):
        return expression  # the same in every column
    if isinstance(expression, View):
        return View(expression.slot, expression.start + start, expression.start + stop)
    operands = tuple(_columns(operand, start, stop) for operand in expression.operands)
    return Operation(expression.name, operands, (*expression.shape[:-1], stop - start))


class Trace:
    """The program so far: `steps` in order, and assignments that wait for the next kernel."""

    def __init__(self, arrays: Sequence[Array]) -> None:
        self.dtype = arrays[0].dtype
        if self.dtype.char not in "fd" or any(
            array.dtype != self.dtype or array.ndim > 2 or array.size == 0 for array in arrays
        ):
            raise UntraceableError("only matrices of one floating-point type are fused")
        self.slots = [
            Slot(i, array.shape, tuple(stride // array.itemsize for stride in array.strides))
            for i, array in enumerate(arrays)
        ]
        self.arguments = [Symbol(self, View.whole(slot), slot) for slot in self.slots]
        self.order = "F" if any(slot.order == "F" for slot in self.slots) else "C"
        self.steps: list[Assignments | Product] = []
        self.waiting: Assignments = {}
        self.overwritten: set[Slot] = set()  # arguments whose first values a kernel has replaced

    def temporary(self, shape: tuple[int, ...], order: str) -> View:
        strides = (1,) * len(shape)
        if len(shape) == 2:
            strides = (1, shape[0]) if order == "F" else (shape[1], 1)
        self.slots.append(Slot(len(self.slots), shape, strides))
        return View.whole(self.slots[-1])

    def assign(self, target: View, value: Expression) -> None:
        if _shape(value) != target.shape:
            raise UntraceableError("the value does not have the shape of its target")
        if any(other.shape != target.shape for other in self.waiting):
            self.flush()  # a kernel has one shape
        self.check_unchanged(value)
        self.waiting[target] = value

    def check_unchanged(self, value: Expression) -> None:
        if _reads(value) & self.overwritten:
            raise UntraceableError("it reads an argument that an earlier kernel has overwritten")

    def flush(self) -> None:
        if self.waiting:
            self.steps.append(self.waiting)
            written = {target.slot for target in self.waiting}
            self.overwritten |= written & set(self.slots[: len(self.arguments)])
            self.waiting = {}

    def finish(self) -> None:
        """If the last product was not needed for the results, they join the kernel before it."""
        match self.steps[-2:]:
            case [dict(kernel), Product() as product] if self.waiting:
                reads = set().union(*map(_reads, self.waiting.values()))
                writes = {target.slot for target in self.waiting}
                if (
                    len({target.shape for target in (*kernel, *self.waiting)}) == 1
                    and reads.isdisjoint(view.slot for view in (*kernel, product.out))
                    and writes.isdisjoint(view.slot for view in (*kernel, *product))
                ):
                    kernel.update(self.waiting)
                    return
        self.flush()

    def in_memory(self, symbol: "Symbol") -> View:
        """A view that holds the symbol's value once the waiting assignments are done."""
        if symbol.argument:
            return View.whole(symbol.argument)
        if isinstance(symbol.value, View):
            self.check_unchanged(symbol.value)
            return symbol.value
        target = self.temporary(symbol.shape, self.order)
        self.assign(target, self.value_of(symbol))
        return target

    def value_of(self, operand: Any) -> Expression:
        if isinstance(operand, int | float):
            return float(operand)
        if not isinstance(operand, Symbol) or operand.trace is not self:
            raise UntraceableError("it uses an array that is not an argument")
        if operand.value is None:
            raise UntraceableError("it computes with an array that it has partly overwritten")
        return operand.value

    def result(self, leaf: Any) -> Any:
        """The slot in which the caller will find a returned symbol."""
        if isinstance(leaf, int | float):
            return leaf
        if not isinstance(leaf, Symbol):
            raise UntraceableError("it returns something other than its own arrays and numbers")
        if leaf.argument:
            return leaf.argument
        if isinstance(leaf.value, View) and leaf.value == View.whole(leaf.value.slot):
            return leaf.value.slot
        target = self.temporary(leaf.shape, self.order)
        self.assign(target, self.value_of(leaf))
        return target.slot


class Symbol(NDArrayOperatorsMixin):
    """Takes the place of an array. NumPy sends every operator and ufunc to `__array_ufunc__`."""

    def __init__(self, trace: Trace, value: Expression, argument: Slot | None = None) -> None:
        self.trace, self.argument = trace, argument
        self.value: Expression | None = value  # None once only memory knows it
        self.shape, self.dtype = _shape(value), trace.dtype
        self.has_views = False  # or is one; writing to it would have to change the others

    def __bool__(self) -> bool:
        raise UntraceableError("it branches on an array's values")

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> "Symbol":
        if method != "__call__" or ufunc.__name__ not in C_OPERATIONS or set(options) - {"out"}:
            raise UntraceableError(f"no translation of {ufunc.__name__}")
        operands = tuple(map(self.trace.value_of, inputs))
        if all(isinstance(x, Operation) and x.name in ("greater", "less") for x in operands):
            raise UntraceableError("in a kernel True is 1.0, and True + True would be 2")
        shape = np.broadcast_shapes(*map(_shape, operands))
        result = Symbol(self.trace, Operation(ufunc.__name__, operands, shape))
        for target in options.get("out", ()):
            target[...] = result
            result = target
        return result

    def _column_range(self, index: tuple[Any, slice]) -> tuple[int, int]:
        rows, columns = index
        start, stop, step = columns.indices(self.shape[-1])
        if len(self.shape) != 2 or rows not in (Ellipsis, slice(None)) or step != 1:
            raise UntraceableError("only runs of columns can be indexed")
        return start, stop

    def __getitem__(self, index: tuple[Any, slice]) -> "Symbol":
        view = Symbol(self.trace, _columns(self.trace.value_of(self), *self._column_range(index)))
        self.has_views = view.has_views = True
        return view

    def __setitem__(self, index: Any, source: Any) -> None:
        value = self.trace.value_of(source)
        if self.has_views:
            raise UntraceableError("it writes to an array that shares memory with another")
        if self.argument and index is not Ellipsis:
            self.trace.assign(View(self.argument, *self._column_range(index)), value)
            self.value = None
            return
        if index is not Ellipsis or _shape(value) != self.shape:
            raise UntraceableError("it writes to a part of an intermediate result")
        if self.argument:
            self.trace.assign(View.whole(self.argument), value)
        self.value = value

    def matmul(self, other: "Symbol", order: str) -> "Symbol":
        trace = self.trace
        a, b = trace.in_memory(self), trace.in_memory(other)
        if any(target.slot in (a.slot, b.slot) for target in trace.waiting):
            trace.flush()
        out = trace.temporary((a.shape[0], b.shape[1]), order)
        trace.steps.append(Product(a, b, out))
        return Symbol(trace, out)
