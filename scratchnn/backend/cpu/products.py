"""Matrix products. We do not call BLAS, because its threads would compete with ours for the cores.

This file chooses among the routines of tiles.py, and fills in their tables.
"""

import math

from scratchnn.backend.cpu.machine import Machine
from scratchnn.backend.cpu.threads import Call, Operand
from scratchnn.backend.cpu.tiles import (
    DEPTH,
    TILE_ROWS,
    by_blocks,
    by_dots,
    by_sums,
    pack_block,
    pack_whole,
    panel_width,
    rounded_up,
    strip,
)
from scratchnn.backend.planning import Plan, Product
from scratchnn.backend.tracing import UntraceableError, View


def _is_transposed(x: View) -> bool:
    if x.across == 1 or x.columns == 1:
        return False
    if (x.down != 1 and x.rows > 1) or x.across < 1:
        raise UntraceableError("neither the rows nor the columns of a matrix are contiguous")
    return True


def upright(product: Product) -> Product:
    """If the result is stored by columns, compute out.T = b.T @ a.T, which is stored by rows."""
    out, a, b, start = product
    return Product(out.T, b.T, a.T) if _is_transposed(out) and not start else product


def packing_call(machine: Machine, plan: Plan, b: View, columns_each: int) -> tuple[Call, View]:
    """Return the call that packs all of b into panels, and the view that holds them."""
    depth, is_transposed = rounded_up(b.rows, machine.lanes), _is_transposed(b)
    packed = plan.new_matrix(rounded_up(b.columns, panel_width(machine)), depth)
    operands = [Operand(b, 0, columns_each * b.across), Operand(packed, 0, columns_each * depth)]
    table = [b.across if is_transposed else b.down, pack_block(machine, is_transposed, b.element)]
    sizes = (b.rows, b.rows), (b.columns, columns_each)
    return Call(pack_whole(machine), *sizes, operands, table), packed


def product_call(
    machine: Machine,
    product: Product,
    rows_each: int,
    columns_each: int,
    packed: View | None = None,
) -> Call:
    """Cut the product into parts. `columns_each` must be whole panels, or all the columns."""
    out, a, b, start = product
    if (a.rows, a.columns, b.columns) != (out.rows, b.rows, out.columns):
        raise ValueError("the matrices of a product do not fit")
    if _is_transposed(out) or (start and _is_transposed(start)):
        raise UntraceableError("a product's result, and what is added to it, need contiguous rows")
    if any(x.element != "float32" for x in (out, a, start or out)):
        raise UntraceableError("a 16-bit array can only be the second matrix of a product")
    if b.element == "float16" and "-f16c" in machine.features.split(","):
        raise UntraceableError("this processor has no instruction that widens float16")
    if columns_each % panel_width(machine) and columns_each < out.columns:
        raise ValueError("a part has to be whole panels")
    K, width, is_short = a.columns, panel_width(machine), out.rows <= TILE_ROWS
    a_down, a_across = (1, a.across) if _is_transposed(a) else (a.down, 1)
    b_down, b_across = (1, b.across) if _is_transposed(b) else (b.down, 1)
    b_operand, b_panel = Operand(b, 0, columns_each * b_across), width
    if packed:
        b_down, b_panel = width, packed.columns * width
        b_operand = Operand(packed, 0, columns_each * packed.columns)
    start_down = start.down * (start.rows > 1) if start else out.down
    table = [K, out.down, a_down, a_across, b_down, b_across, start_down, start is not None]
    operands = [
        Operand(out, rows_each * out.down, columns_each),
        Operand(a, rows_each * a_down),
        b_operand,
        Operand(start or out, rows_each * start_down, columns_each),
    ]
    sizes = (out.rows, rows_each), (out.columns, columns_each)
    if is_short and not packed and rows_each >= out.rows and 1 in (a_across, b_across):
        routine = by_sums if b_across == 1 else by_dots
        return Call(routine(machine, out.rows, b.element), *sizes, operands, table)

    heights = set()
    for rows in (min(rows_each, out.rows), out.rows % rows_each or rows_each):
        strips = math.ceil(rows / TILE_ROWS)
        heights |= {rows // strips, math.ceil(rows / strips)}
    depth = math.ceil(K / math.ceil(K / DEPTH))
    table += [depth, b_panel, 0 if packed else pack_block(machine, b_across != 1, b.element)]
    rest = math.ceil(out.columns % width / machine.lanes)
    table += [strip(machine, n, rest) if n in heights else 0 for n in range(1, TILE_ROWS + 1)]
    return Call(by_blocks(machine, b.element), *sizes, operands, table)
