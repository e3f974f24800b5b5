"""A planned kernel as machine code: a loop over rows, and in it a loop over vectors of columns.

Sizes, strides and numbers are read from a table, so a kernel is compiled once for all shapes.
"""

import math
import struct
from typing import Any

from scratchnn.backend.cpu.assembler import Code, Variable, native
from scratchnn.backend.cpu.functions import FUNCTIONS
from scratchnn.backend.cpu.machine import Machine
from scratchnn.backend.cpu.threads import ROUTINE, Call, Operand
from scratchnn.backend.planning import Instruction, Kernel
from scratchnn.backend.tracing import UntraceableError

REDUCTIONS = {"sum": (FUNCTIONS["add"], 0.0), "max": (FUNCTIONS["maximum"], -math.inf)}
WRITES = ("store", *REDUCTIONS)


@native(ROUTINE)
def _kernel(
    code: Code,
    arguments: list[Any],
    instructions: tuple[Instruction, ...],
    kinds: tuple[tuple[str, bool], ...],
) -> None:
    """`kinds` has each view's element, and whether it has a period.

    The table has each view's stride, repeat and period, and then the numbers.
    """
    addresses, table, rows, columns, _, first_row = arguments
    views = [
        (code.load("ptr", addresses + 2 * k).pointing_to(element), table[3 * k])
        for k, (element, _) in enumerate(kinds)
    ]
    values: dict[int, Any] = {
        place: code.broadcast(code.load("float", table + 2 * (3 * len(views) + operands[0])))
        for place, (name, *operands) in enumerate(instructions)
        if name == "number"
    }
    with code.loop(rows) as i:
        row, totals = [], {}
        for k, (start, down) in enumerate(views):
            index = (first_row + i) // table[3 * k + 1] % table[3 * k + 2] if kinds[k][1] else i
            row.append(start + index * down)
        for place, (name, *operands) in enumerate(instructions):  # what is the same along a row
            if name == "broadcast":
                values[place] = code.broadcast(code.load("float", row[operands[0]]))
            elif name in FUNCTIONS and all(k in values for k in operands):
                values[place] = FUNCTIONS[name](*(values[k] for k in operands))
            elif name in REDUCTIONS:
                totals[place] = Variable(code.constant(code.vector, REDUCTIONS[name][1]))

        for j, (mask,) in code.by_vectors(columns):
            here = dict(values)
            for place, (name, *operands) in enumerate(instructions):
                if name == "load":
                    here[place] = code.load(code.vector, row[operands[0]] + j, mask)
                elif name == "store":
                    code.store(here[operands[0]], row[operands[1]] + j, mask)
                elif name in REDUCTIONS:
                    (combine, nothing), x = REDUCTIONS[name], here[operands[0]]
                    x = x if mask is None else code.select(mask, x, nothing)
                    totals[place].set(combine(totals[place].get(), x))
                elif place not in here:
                    here[place] = FUNCTIONS[name](*(here[k] for k in operands))

        for place, total in totals.items():
            name, _, view = instructions[place]
            code.store(code.fold(total.get(), REDUCTIONS[name][0]), row[view])


def kernel_call(machine: Machine, kernel: Kernel, rows_each: int) -> Call:
    """Compile the kernel, and cut its work into parts of `rows_each` rows."""
    if any(view.columns > 1 and view.across != 1 for view in kernel.views):
        raise UntraceableError("the elements of an array's row are not side by side in memory")
    if any(name == "power" for name, *_ in kernel.code):
        raise UntraceableError("it uses a power other than 2, 3 or 0.5")
    if any(abs(x) > 3.4e38 and math.isfinite(x) for x in kernel.numbers):
        raise UntraceableError("a number is too large for float32")
    if any(view.element not in ("float32", "bool") for view in kernel.views):
        raise UntraceableError("a 16-bit array can only be the second matrix of a product")
    operands, table = [], list[int]()
    for view in kernel.views:
        down = view.down * (view.rows > 1)
        operands.append(Operand(view, 0 if view.period else down * rows_each))
        table += down, view.repeat, view.period
    kinds = tuple((view.element, view.period > 0) for view in kernel.views)
    numbers = [struct.unpack("i", struct.pack("f", x))[0] for x in kernel.numbers]
    sizes = (kernel.rows, rows_each), (kernel.columns, kernel.columns)
    return Call(_kernel(machine, kernel.code, kinds), *sizes, operands, table + numbers)


def along_memory(kernel: Kernel) -> Kernel:
    """If the arrays are stored by columns, as a tied weight is, run on their transposes instead."""
    is_flipped = all(
        view.rows == view.columns == 1 or (view.down == 1 < view.across and view[1:3] == kernel[:2])
        for view in kernel.views
    )
    is_by_rows = any(name in REDUCTIONS for name, *_ in kernel.code)
    if is_flipped and not is_by_rows and not any(view.period for view in kernel.views):
        views = [view.T for view in kernel.views]
        return (
            kernel._replace(rows=kernel.columns, columns=kernel.rows, views=views)
            if kernel.rows > 1
            else kernel
        )
    return kernel
