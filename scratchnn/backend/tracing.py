"""Tracing: we call a function with symbols in place of arrays, and record what it does to them.

The record is a list of nodes. Each node is a matrix: an array's last axis gives its columns, and
all the other axes together give its rows. A node names its operands by their places in the list.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

COMPARISONS = {"greater", "less", "greater_equal", "less_equal"}  # they give 1.0 or 0.0
ELEMENTWISE = COMPARISONS | {
    *("add", "subtract", "multiply", "divide", "negative", "absolute", "maximum", "minimum"),
    *("power", "square", "sqrt", "exp", "log", "tanh", "where"),
}

ITEM_SIZES = {"float32": 4, "float16": 2, "bfloat16": 2, "bool": 1}


class UntraceableError(Exception):
    """The function does something that we cannot compile, so it will run as plain NumPy."""


class View(NamedTuple):
    """A matrix inside one of a program's arrays. All distances count elements.

    At time t, element (i, j) is at `offset + t * step + (t % 2) * flip + i * down + j * across`.
    A broadcast array has a `period`, and then `i // repeat % period` takes the place of i.
    """

    array: int
    rows: int
    columns: int
    down: int
    across: int = 1
    offset: int = 0
    step: int = 0
    flip: int = 0
    element: str = "float32"  # how each element is stored: one of ITEM_SIZES
    repeat: int = 1
    period: int = 0

    @property
    def T(self) -> View:
        return View(self.array, self.columns, self.rows, self.across, self.down, *self[5:])

    def part(self, start: int, columns: int) -> View:
        return self._replace(columns=columns, offset=self.offset + start * self.across)


def view_of(array: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> View:
    """View an array as a matrix, by merging its leading axes. Its rows must be evenly spaced."""
    *leading, (columns, across) = [(1, 1), *zip(shape, strides, strict=True)]
    rows, down = 1, columns
    for size, stride in reversed(leading):
        if size > 1 and rows > 1 and stride != rows * down:
            raise UntraceableError("its rows are not evenly spaced")
        rows, down = rows * size, stride if size > 1 and rows == 1 else down
    return View(array, rows, columns, down, across if columns > 1 else 1)


class Node(NamedTuple):
    name: str  # one of ELEMENTWISE; or view, number, sum, max, matmul, T, join or columns
    operands: tuple[int, ...]
    rows: int
    columns: int
    detail: Any = None  # a view's View, a number's value, or the first of the columns


class Trace:
    def __init__(self, dtype: Any, adds_in_products: bool) -> None:
        self.dtype, self.adds_in_products = dtype, adds_in_products
        self.nodes: list[Node] = []
        self._places: dict[Node, int] = {}

    def add(self, *fields: Any) -> int:
        """Add a node and return its place. An equal node is reused, so it is computed only once."""
        node = Node(*fields)
        if self._places.setdefault(node, len(self.nodes)) == len(self.nodes):
            self.nodes.append(node)
        return self._places[node]

    def argument(self, view: View, shape: tuple[int, ...]) -> Symbol:
        symbol = Symbol(self, self.add("view", (), view.rows, view.columns, view), shape)
        return symbol > 0 if view.element == "bool" else symbol

    def symbol(self, value: Any) -> Symbol:
        if isinstance(value, Symbol) and value.trace is self:
            return value
        if type(value) in (int, float, self.dtype.type):  # other types would change the dtype
            return Symbol(self, self.add("number", (), 1, 1, float(value).hex()), ())
        raise UntraceableError("it uses an array that is not one of its arguments")

    def columns(self, place: int, start: int, count: int) -> int:
        """Slice a node's columns. We slice its operands instead, so no other column is computed."""
        name, operands, rows, columns, detail = self.nodes[place]
        if columns in (1, count):
            return place
        if name == "view":
            return self.add(name, (), rows, count, detail.part(start, count))
        if name in ELEMENTWISE:
            return self.add(
                name, tuple(self.columns(k, start, count) for k in operands), rows, count
            )
        return self.add("columns", (place,), rows, count, start)

    def broadcast(self, place: int, rows: int, repeat: int) -> int:
        """Stretch a node to `rows` rows: each row comes `repeat` times, and then all come again."""
        name, operands, period, columns, detail = self.nodes[place]
        if period in (1, rows):
            return place
        if name in ELEMENTWISE:
            stretched = tuple(self.broadcast(k, rows, repeat) for k in operands)
            return self.add(name, stretched, rows, columns)
        if name != "view" or detail.period:
            raise UntraceableError("it broadcasts the result of a product or a reduction")
        view = detail._replace(rows=rows, repeat=repeat, period=period)
        return self.add(name, (), rows, columns, view)


class Symbol(NDArrayOperatorsMixin):
    """Takes the place of an array. NumPy sends every operator and ufunc to `__array_ufunc__`."""

    def __init__(self, trace: Trace, place: int, shape: tuple[int, ...]) -> None:
        self.trace, self.place, self.shape = trace, place, shape
        self.dtype, self.ndim = trace.dtype, len(shape)
        self.is_shared = False  # True if another symbol is a view of the same memory

    @property
    def node(self) -> Node:
        return self.trace.nodes[self.place]

    def _new(self, name: str, operands: list[Symbol], shape: tuple[int, ...]) -> Symbol:
        if name != "matmul" and any(x.node.name == "T" for x in operands):
            raise UntraceableError("a transpose can only go into a product")
        if name not in ELEMENTWISE and any(x.node.name in COMPARISONS for x in operands):
            raise UntraceableError("truth values can only go into arithmetic")
        matrix = math.prod(shape[:-1]), shape[-1] if shape else 1
        place = self.trace.add(name, tuple(x.place for x in operands), *matrix)
        return Symbol(self.trace, place, shape)

    def _viewed(self, view: Symbol) -> Symbol:
        self.is_shared = view.is_shared = True
        return view

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Symbol:
        name, operands = ufunc.__name__, [self.trace.symbol(x) for x in inputs]
        if method != "__call__" or name not in {*ELEMENTWISE, "matmul"} or set(options) - {"out"}:
            raise UntraceableError(f"it uses np.{name}" + "".join(f" with {x}=" for x in options))
        kinds = [x.node.name if type(x) is Symbol else type(x) for x in inputs]
        if all(kind in {*COMPARISONS, int, float} for kind in kinds):
            raise UntraceableError("in a kernel True is 1.0, and NumPy would give another type")
        if name == "power" and isinstance(inputs[1], int | float) and inputs[1] in (0.5, 2, 3):
            x = inputs[0]
            result = np.sqrt(x) if inputs[1] == 0.5 else x * x if inputs[1] == 2 else x * x * x
        else:
            result = _product(*operands) if name == "matmul" else _elementwise(name, operands)
        for target in options.get("out", ()):
            target[...] = result
            result = target
        return result

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Symbol:
        if function is not np.where or len(args) != 3:
            raise UntraceableError(f"it uses np.{function.__name__}")
        if not any(type(x) is Symbol and x.node.name not in COMPARISONS for x in args[1:]):
            raise UntraceableError("it uses np.where on two plain numbers, which gives float64")
        return _elementwise("where", [self.trace.symbol(x) for x in args])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise UntraceableError(f"it uses an array's .{name}")

    def _reduced(self, name: str, axis: int, keepdims: bool) -> Symbol:
        if self.ndim and axis in (-1, self.ndim - 1) and keepdims:
            return self._new(name, [self], (*self.shape[:-1], 1))
        if (name, axis, self.ndim, keepdims) != ("sum", 0, 2, False):
            raise UntraceableError(f"it uses .{name}(axis={axis}, keepdims={keepdims})")
        ones = self.trace.add("number", (), 1, len(self), (1.0).hex())
        return self._new("matmul", [Symbol(self.trace, ones, ()), self], self.shape[1:])

    def sum(self, axis: Any = None, keepdims: bool = False) -> Symbol:
        return self._reduced("sum", axis, keepdims)

    def max(self, axis: Any = None, keepdims: bool = False) -> Symbol:
        return self._reduced("max", axis, keepdims)

    def mean(self, axis: Any = None, keepdims: bool = False) -> Symbol:
        return self.sum(axis, keepdims) / self.shape[axis]

    @property
    def T(self) -> Symbol:
        rows, columns = self.shape
        if self.node.name == "T":
            return self._viewed(Symbol(self.trace, self.node.operands[0], (columns, rows)))
        return self._viewed(self._new("T", [self], (columns, rows)))

    def join(self, *others: Any) -> Symbol:
        """Concatenate along the last axis."""
        parts = [self, *map(self.trace.symbol, others)]
        if any(not x.shape or x.shape[:-1] != self.shape[:-1] for x in parts):
            raise UntraceableError("the parts differ in their rows")
        return self._new("join", parts, (*self.shape[:-1], sum(x.shape[-1] for x in parts)))

    def __getitem__(self, index: tuple[Any, slice]) -> Symbol:
        if not (isinstance(index, tuple) and len(index) == 2 and isinstance(index[1], slice)):
            raise UntraceableError("it indexes an array in another way than x[:, start:stop]")
        rows, columns = index
        start, stop, step = columns.indices(self.shape[-1])
        all_rows = rows is Ellipsis or (rows == slice(None) and self.ndim == 2)
        if not all_rows or step != 1 or stop <= start or self.node.name == "T":
            raise UntraceableError("it indexes an array in another way than x[:, start:stop]")
        place = self.trace.columns(self.place, start, stop - start)
        return self._viewed(Symbol(self.trace, place, (*self.shape[:-1], stop - start)))

    def __setitem__(self, index: Any, value: Any) -> None:
        value = self.trace.symbol(value)
        if index is not Ellipsis or self.is_shared or value.shape != self.shape:
            raise UntraceableError("only the whole of an array that has no views can be written")
        if (
            "T" in (self.node.name, value.node.name)
            or {self.node.name, value.node.name} & COMPARISONS
        ):
            raise UntraceableError("a transpose or a truth value is written")
        self.place = value.place

    def __len__(self) -> int:
        return self.shape[0]

    def _needs_values(self, *args: Any, **options: Any) -> Any:
        raise UntraceableError("it prints an array's values, or uses them in an `if`")

    __bool__ = __float__ = __repr__ = __format__ = __iter__ = __array__ = _needs_values


def _elementwise(name: str, operands: list[Symbol]) -> Symbol:
    shapes = {x.shape for x in operands} - {()}
    shape = np.broadcast_shapes(*shapes) if len(shapes) != 1 else shapes.pop()
    operands = [_broadcast(x, shape[:-1]) for x in operands]
    if name == "add" and operands[0].trace.adds_in_products:
        for x, y in (operands, operands[::-1]):  # a @ b + y becomes one product node
            is_product = x.node.name == "matmul" and len(x.node.operands) == 2
            is_in_memory = y.node.name in ("view", "matmul") and y.shape[-1:] == shape[-1:]
            is_stretched = y.node.name == "view" and y.node.detail.period
            if is_product and is_in_memory and not is_stretched and x.shape == shape:
                place = x.trace.add("matmul", (*x.node.operands, y.place), *x.node[2:])
                return Symbol(x.trace, place, shape)
    return operands[0]._new(name, operands, shape)


def _broadcast(x: Symbol, leading: tuple[int, ...]) -> Symbol:
    """Give `x` those leading axes. The ones that it has already must be next to each other."""
    if x.node.rows in (1, math.prod(leading)):
        return x
    own = [axis for axis in range(1 - x.ndim, 0) if x.shape[axis - 1] > 1]  # counted from the end
    first, stop = len(leading) + own[0], len(leading) + own[-1] + 1
    if math.prod(leading[first:stop]) != x.node.rows:
        raise UntraceableError("it broadcasts along an axis that lies between two others")
    place = x.trace.broadcast(x.place, math.prod(leading), math.prod(leading[stop:]))
    return Symbol(x.trace, place, (*leading, x.shape[-1]))


def _product(a: Symbol, b: Symbol) -> Symbol:
    if b.ndim != 2 or a.shape[-1] != len(b):
        raise UntraceableError("the shapes do not fit a product with a matrix")
    return a._new("matmul", [a, b], (*a.shape[:-1], b.shape[1]))
