"""Writing LLVM's assembly language with Python's operators, so that a kernel reads like Python.

A `Value` is a register: an integer, an address, or a vector of floats. Arithmetic on values
computes nothing. It adds a line to the function that is being written.
"""

import contextlib
import functools
import struct
from collections.abc import Callable, Iterator
from typing import Any

from scratchnn.backend.cpu.machine import Machine, load

INTEGER = {"add": "add", "sub": "sub", "mul": "mul", "floordiv": "sdiv", "mod": "srem"}
INTEGER |= {"and": "and", "or": "or", "lshift": "shl", "rshift": "ashr"}
INTEGER |= {"lt": "icmp slt", "gt": "icmp sgt", "le": "icmp sle", "ge": "icmp sge", "eq": "icmp eq"}
FLOAT = {"add": "fadd contract", "sub": "fsub contract", "mul": "fmul contract", "truediv": "fdiv"}
FLOAT |= {"lt": "fcmp olt", "gt": "fcmp ogt", "le": "fcmp ole", "ge": "fcmp oge", "eq": "fcmp oeq"}
FLOAT |= {"ne": "fcmp une"}
STORED_AS = {"float32": "float", "float16": "half", "bfloat16": "i16", "bool": "i8", "byte": "i8"}


class Value:
    def __init__(self, code: Code, kind: str, name: str, element: str = "float32") -> None:
        self.code, self.kind, self.name = code, kind, name
        self.element = element  # for an address, the type of what it points to

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    def pointing_to(self, element: str) -> Any:
        return Value(self.code, self.kind, self.name, element)

    def like(self, other: Any) -> Value:
        return other if isinstance(other, Value) else self.code.constant(self.kind, other)

    def _apply(self, operator: str, swapped: bool, other: Any) -> Value:
        if self.kind == "ptr":  # an address moves in elements
            move = f"getelementptr {STORED_AS[self.element]}, {self}, {self.code.integer(other)}"
            return self.code.emit("ptr", move).pointing_to(self.element)
        a, b = (self.like(other), self) if swapped else (self, self.like(other))
        name = (FLOAT if "float" in self.kind else INTEGER)[operator]
        truth = f"<{self.code.lanes} x i1>" if self.kind[0] == "<" else "i1"
        return self.code.emit(truth if "cmp" in name else self.kind, f"{name} {a}, {b.name}")

    def __getitem__(self, index: Any) -> Value:
        """Load the integer at that index of the table that this address points to."""
        return self.code.load("i64", self + 2 * index)

    def to(self, kind: str, how: str = "bitcast") -> Value:
        return self.code.emit(kind, f"{how} {self} to {kind}")


for _name in {*INTEGER, *FLOAT}:
    setattr(Value, f"__{_name}__", functools.partialmethod(Value._apply, _name, False))
    setattr(Value, f"__r{_name}__", functools.partialmethod(Value._apply, _name, True))


class Variable:
    """A value that changes in a loop. LLVM keeps it in a register."""

    def __init__(self, first: Value) -> None:
        self.code, self.kind = first.code, first.kind
        self.place = Value(self.code, "ptr", f"%variable{len(self.code.variables)}")
        self.code.variables.append(f"{self.place.name} = alloca {self.kind}")
        self.set(first)

    def get(self) -> Any:
        return self.code.load(self.kind, self.place)

    def set(self, value: Value) -> None:
        self.code.store(value, self.place)


class Code:
    """One function, as it is being written. Its methods return `Value`s."""

    def __init__(self, machine: Machine) -> None:
        self.machine, self.lanes = machine, machine.lanes
        self.vector, self.integers = f"<{self.lanes} x float>", f"<{self.lanes} x i32>"
        self.lines: list[str] = []
        self.variables: list[str] = []
        self.declarations: set[str] = set()

    def emit(self, kind: str, text: str) -> Any:
        name = f"%v{len(self.lines)}"
        self.lines.append(text if kind == "void" else f"{name} = {text}")
        return Value(self, kind, name)

    def constant(self, kind: str, number: float) -> Any:
        text = str(number)
        if "float" in kind:  # LLVM wants the bits of the double that equals the float
            text = "0x" + struct.pack(">d", *struct.unpack("f", struct.pack("f", number))).hex()
        element = kind.strip("<>").rpartition(" ")[2]
        return Value(self, kind, f"splat ({element} {text})" if kind[0] == "<" else text)

    def integer(self, x: Any) -> Any:
        return x if isinstance(x, Value) else self.constant("i64", x)

    def call(self, kind: str, function: Any, *args: Any) -> Any:
        """`function` is an address, or the name of one of LLVM's own."""
        values = [self.integer(x) for x in args]
        if isinstance(function, str):
            self.declarations.add(
                f"declare {kind} @{function}({', '.join(x.kind for x in values)})"
            )
            name = f"@{function}"
        else:
            name = function.to("ptr", "inttoptr").name
        return self.emit(kind, f"call {kind} {name}({', '.join(map(str, values))})")

    def select(self, condition: Value, a: Any, b: Any) -> Any:
        a, b = (a, a.like(b)) if isinstance(a, Value) else (b.like(a), b)
        return self.emit(a.kind, f"select {condition}, {a}, {b}")

    def least(self, a: Any, b: Any) -> Any:
        """Return the smaller value, or `a` if either is NaN."""
        return self.select(a > b, b, a)

    def most(self, a: Any, b: Any) -> Any:
        return self.select(a < b, b, a)

    # Memory. Where a mask is false, nothing is touched, and a load gives zero.

    def load(self, kind: str, address: Value, mask: Value | None = None) -> Any:
        """A 16-bit number or a truth value is widened to float32, which changes no value."""
        element = STORED_AS[address.element]
        stored = kind.replace("float", element)
        if mask is None:
            x = self.emit(stored, f"load {stored}, {address}, align 1")
        else:
            suffix = {"float": "f32", "half": "f16"}.get(element, element)
            name, zeros = f"llvm.masked.load.v{self.lanes}{suffix}.p0", "zeroinitializer"
            alignment = self.constant("i32", 1)
            x = self.call(stored, name, address, alignment, mask, Value(self, stored, zeros))
        if address.element == "bfloat16":  # it is the upper half of a float32
            return (x.to(kind.replace("float", "i32"), "zext") << 16).to(kind)
        return x if stored == kind else x.to(kind, "fpext" if element == "half" else "uitofp")

    def store(self, value: Value, address: Value, mask: Value | None = None) -> None:
        if mask is None:
            self.emit("void", f"store {value}, {address}, align 4")
        else:
            name, four = f"llvm.masked.store.v{self.lanes}f32.p0", self.constant("i32", 4)
            self.call("void", name, value, address, four, mask)

    def prefetch(self, address: Value) -> None:
        """A hint that the memory will soon be read. Any address is allowed."""
        self.call(
            "void", "llvm.prefetch.p0", address, *(self.constant("i32", k) for k in (0, 3, 1))
        )

    # Vectors

    def shuffle(self, a: Value, b: Value, lanes: Any) -> Any:
        """Pick those lanes from a and b, which are numbered as if the two were joined."""
        chosen = ", ".join(f"i32 {lane}" for lane in lanes)
        return self.emit(a.kind, f"shufflevector {a}, {b}, {self.integers} <{chosen}>")

    def broadcast(self, x: Value) -> Any:
        kind = f"<{self.lanes} x {x.kind}>"
        first = self.emit(kind, f"insertelement {kind} poison, {x}, i32 0")
        return self.shuffle(first, first, [0] * self.lanes)

    def first_lanes(self, count: Value) -> Any:
        """Return a mask that is true in the first `count` lanes."""
        numbers = ", ".join(f"i32 {lane}" for lane in range(self.lanes))
        limit = self.broadcast(self.least(count, self.lanes).to("i32", "trunc"))
        return limit > Value(self, self.integers, f"<{numbers}>")

    def fold(self, x: Value, combine: Callable[[Any, Any], Any]) -> Any:
        """Reduce a vector to one float, by combining its two halves again and again."""
        for half in (8, 4, 2, 1):
            if half < self.lanes:
                x = combine(x, self.shuffle(x, x, [lane ^ half for lane in range(self.lanes)]))
        return self.emit("float", f"extractelement {x}, i32 0")

    # Control

    @contextlib.contextmanager
    def when(self, condition: Value, then_to: str = "") -> Iterator[None]:
        label = f"if{len(self.lines)}"
        self.lines += [f"br {condition}, label %{label}, label %end{label}", f"{label}:"]
        yield
        self.lines += [f"br label %{then_to or 'end' + label}", f"end{label}:"]

    @contextlib.contextmanager
    def as_long_as(self, test: Callable[[], Value]) -> Iterator[None]:
        label = f"loop{len(self.lines)}"
        self.lines += [f"br label %{label}", f"{label}:"]
        with self.when(test(), label):
            yield

    @contextlib.contextmanager
    def loop(self, stop: Any, step: Any = 1) -> Iterator[Any]:
        """for i in range(0, stop, step)"""
        counter = Variable(self.integer(0))
        with self.as_long_as(lambda: counter.get() < stop):
            yield (i := counter.get())
            counter.set(i + step)

    def by_vectors(
        self, count: Any, width: int = 1, rest: int = -1
    ) -> Iterator[tuple[Any, list[Any]]]:
        """Write a loop's body for runs of `width` vectors, and again, with masks, for what is
        left over. `rest` is how many vectors that takes, if it is known."""
        whole = count - count % (width * self.lanes)
        with self.loop(whole, width * self.lanes) as j:
            yield j, [None] * width
        if rest:
            with self.when(whole < count):
                starts = range(0, (rest if rest > 0 else width) * self.lanes, self.lanes)
                yield whole, [self.first_lanes(count - whole - start) for start in starts]


def native(signature: str) -> Callable[[Callable[..., None]], Callable[..., int]]:
    """Decorates `write(code, arguments, *options)`. Calling the result with a machine and those
    options gives the function's address. In `signature`, p is an address and i an integer."""

    def decorate(write: Callable[..., None]) -> Callable[..., int]:
        @functools.cache
        def address(machine: Machine, *options: Any) -> int:
            code, kinds = Code(machine), [{"p": "ptr", "i": "i64"}[c] for c in signature]
            arguments = [Value(code, kind, f"%argument{k}") for k, kind in enumerate(kinds)]
            write(code, arguments, *options)
            head = f"define void @function({', '.join(map(str, arguments))}) nounwind {{"
            body = [*code.variables, *code.lines, "ret void }"]
            return load("\n".join([*sorted(code.declarations), head, *body]), machine)

        return address

    return decorate
