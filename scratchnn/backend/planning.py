"""From a trace to a plan: matrix products, and kernels that do all the work between them.

A value is written to memory only if it is a result, or if a product or a reduction needs it.
Everything else stays in a kernel's registers. A value's level counts the products and reductions
that it has to wait for, and one kernel computes all that has the same level and shape.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from scratchnn.backend.tracing import ELEMENTWISE, Node, UntraceableError, View

REDUCTIONS = ("sum", "max")
type Instruction = tuple[Any, ...]  # its name, then the places of its operands in the kernel's code


class Kernel(NamedTuple):
    """A loop that runs `code` for each element. The code refers to views and numbers by index."""

    rows: int
    columns: int
    code: tuple[Instruction, ...]
    views: list[View]
    numbers: list[float]


class Product(NamedTuple):
    """out = a @ b, plus `start` if there is one."""

    out: View
    a: View
    b: View
    start: View | None = None


class Reduction(NamedTuple):
    """The sum or maximum of each row, on a GPU. On the CPU, a kernel computes those itself."""

    name: str
    out: View
    x: View


type Stage = Kernel | Product | Reduction


class Plan:
    """The arrays of a program are its arguments, and then those that it makes at each call."""

    def __init__(self, arguments: int, dtype: Any) -> None:
        self.arguments, self.dtype = arguments, dtype
        self.shapes: list[tuple[int, ...]] = []  # of the arrays to make
        self.before: list[Stage] = []  # done once
        self.stages: list[Stage] = []  # done at each of the `steps`
        self.steps = 1
        self.written: set[int] = set()  # the arguments that are changed

    def new_array(self, *shape: int) -> int:
        self.shapes.append(shape)
        return self.arguments + len(self.shapes) - 1

    def new_matrix(self, rows: int, columns: int) -> View:
        return View(self.new_array(rows, columns), rows, columns, columns)


class Planner:
    """Works out the `stages` that compute each node of `results` and store it in its view."""

    def __init__(
        self, plan: Plan, nodes: Sequence[Node], results: list[tuple[int, View]], gpu: bool
    ) -> None:
        self.plan, self.nodes, self.gpu = plan, nodes, gpu
        self.level = functools.cache(self._level)
        self.homes: dict[int, View] = {}  # where in memory each node's value will be
        self.stored: dict[int, int] = {}  # the level at which each value is stored there
        self.writes: dict[tuple[int, int, int], list[tuple[str, int, View]]] = {}  # by kernel
        self.others: list[tuple[int, Stage]] = []
        self.old_reads: list[tuple[float, View]] = []  # when the arguments are read

        copies = [copy for place, view in results for copy in self._settle(place, view)]
        for place in list(self.homes):
            self._in_memory(place)
        for place, view in copies:  # a copy joins a kernel that has to run anyway, if it can
            keys = [k for k in self.writes if k[1:] == view[1:3] and k[0] >= self.level(place)]
            self._write("store", place, view, min(keys)[0] if keys else self.level(place))

        ordered = [(key[0], self._kernel(key)) for key in self.writes]
        timed = [*ordered, *((level + 0.5, stage) for level, stage in self.others)]
        self.stages: list[Stage] = [stage for _, stage in sorted(timed, key=lambda x: x[0])]
        self._check_reads()

    def _level(self, place: int) -> int:
        name, operands, *_ = self.nodes[place]
        if name == "matmul":
            return 1 + max(map(self._ready, operands))
        waits = {"join": 1, "sum": 1, "max": 1}.get(name, 0)
        return waits + max(map(self._ready if name == "join" else self.level, operands), default=0)

    def _ready(self, place: int) -> int:
        """The level after whose kernels the value can be in memory."""
        return self.level(place) - (self.nodes[place].name == "join")

    def _settle(self, place: int, view: View) -> list[tuple[int, View]]:
        """Have the node computed straight into `view`. Return the values that must be copied."""
        name, operands, *_ = self.nodes[place]
        if name == "T":
            raise UntraceableError("a transpose is returned")
        if name in ("view", "columns") or place in self.homes:
            return [(place, view)]
        self.homes[place], copies, start = view, [], 0
        for part in operands if name == "join" else ():
            copies += self._settle(part, view.part(start, self.nodes[part].columns))
            start += self.nodes[part].columns
        return copies

    def _in_memory(self, place: int) -> View:
        """Make sure that some stage stores the node's value, and return where it is stored."""
        name, operands, rows, columns, detail = self.nodes[place]
        if name == "view":
            return detail
        if name in ("T", "columns"):
            whole = self._in_memory(operands[0])
            return whole.T if name == "T" else whole.part(detail, columns)
        if place not in self.homes:
            self._settle(place, self.plan.new_matrix(rows, columns))
        home, level = self.homes[place], self.level(place)
        if place in self.stored:
            return home
        self.stored[place] = level if name in (*ELEMENTWISE, "number") else level - 1
        if name == "matmul":
            self.others.append((level - 1, Product(home, *map(self._in_memory, operands))))
            self.old_reads += [(level - 0.5, x) for x in map(self._argument, operands) if x]
        elif name in REDUCTIONS and self.gpu:
            x = self._in_memory(operands[0])
            self.others.append((level - 1, Reduction(name, home, x)))
            self.old_reads += [(level - 0.5, x)] if self._argument(operands[0]) else []
        elif name in REDUCTIONS:
            self._write(name, operands[0], home, level - 1)
        elif name == "join":
            start = 0
            for part in operands:
                target = home.part(start, self.nodes[part].columns)
                if self.homes.get(part) == target:
                    self._in_memory(part)
                else:
                    self._write("store", part, target, self.level(part))
                    self._refuse_if(self.level(part) >= level, "a joined array is used twice")
                start += target.columns
        else:
            self._write("store", place, home, level)
        return home

    def _argument(self, place: int) -> View | None:
        name, operands, *_, detail = self.nodes[place]
        return self._argument(operands[0]) if name == "T" else detail if name == "view" else None

    def _write(self, how: str, place: int, view: View, level: int) -> None:
        _, _, rows, columns, _ = self.nodes[place]
        writes = self.writes.setdefault((level, rows, columns), [])
        if (how, place, view) not in writes:
            writes.append((how, place, view))
        waiting, seen = [place], {place}
        for current in waiting:
            if self.nodes[current].name in (*ELEMENTWISE, "number"):
                waiting += set(self.nodes[current].operands) - seen
                seen.update(self.nodes[current].operands)
            else:
                self._in_memory(current)

    def _kernel(self, key: tuple[int, int, int]) -> Kernel:
        """Write the code of the kernel for one level and shape. It loads, computes, then stores."""
        level, code, views, numbers = key[0], list[Instruction](), list[View](), list[float]()

        @functools.cache
        def computed(place: int) -> int:
            name, operands, _, columns, detail = self.nodes[place]
            if name == "number":
                code.append((name, len(numbers)))
                numbers.append(float.fromhex(detail))
            elif name in ELEMENTWISE and self.stored.get(place, level) >= level:
                code.append((name, *map(computed, operands)))
            else:
                code.append(("load" if columns > 1 else "broadcast", len(views)))
                views.append(self._in_memory(place))
                self.old_reads += [(level, views[-1])] if name == "view" else []
            return len(code) - 1

        values = [computed(place) for _, place, _ in self.writes[key]]
        for value, (how, _, view) in zip(values, self.writes[key], strict=True):
            code.append((how, value, len(views)))
            views.append(view)
        return Kernel(*key[1:], tuple(code), views, numbers)

    def _check_reads(self) -> None:
        """Refuse a plan that would overwrite an argument before it has finished reading it."""
        writes = [(key[0], x) for key, each in self.writes.items() for *_, x in each]
        for when, view in [*writes, *((level + 0.5, x.out) for level, x in self.others)]:  # type: ignore[union-attr]
            for then, read in self.old_reads if view.array in self.plan.written else ():
                if read.array == view.array and then >= when:
                    readers = [k for k in self.stages if isinstance(k, Kernel) and read in k.views]
                    is_one_kernel = then == when == int(when) and len(readers) == 1
                    is_same_element = is_one_kernel and read == view
                    self._refuse_if(not is_same_element, "it reads what it has overwritten")

    @staticmethod
    def _refuse_if(condition: bool, reason: str) -> None:
        if condition:
            raise UntraceableError(reason)
