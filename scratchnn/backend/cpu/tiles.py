"""The machine code of a matrix product.

The result is computed one tile at a time. A tile has up to 6 rows and is a few vectors wide, so it
stays in registers while we add up its terms.

That is fastest if b is first packed: copied into panels as wide as a tile, which can be read from
one end to the other. A loop through time packs its weights only once.

b may be stored in 16 bits, as its `element` says. It is widened while it is read.
"""

from typing import Any

from scratchnn.backend.cpu.assembler import Code, Variable, native
from scratchnn.backend.cpu.machine import Machine
from scratchnn.backend.cpu.memory import LINE
from scratchnn.backend.cpu.threads import ROUTINE

TILE_ROWS = 6
DEPTH, WIDTH = 256, 256  # b is used in blocks of this size, which fit in the L2 cache
STREAMS = 8  # if b is not packed, we read this many of its rows at a time


def tile_vectors(machine: Machine) -> int:
    return machine.registers // 8


def panel_width(machine: Machine) -> int:
    return tile_vectors(machine) * machine.lanes


def rounded_up(size: Any, unit: int) -> Any:
    return (size + (unit - 1)) // unit * unit


@native("piipiipipiiii")
def strip(code: Code, arguments: list[Any], height: int, rest: int) -> None:
    """`height` rows of out = start + a @ b, tile after tile. Without `has_start`, it is zero."""
    a, a_down, a_across, b, b_down, b_panel = arguments[:6]
    out, out_down, start, start_down, has_start, K, columns = arguments[6:]
    a_rows, lanes = [a + r * a_down for r in range(height)], code.lanes
    for j, masks in code.by_vectors(columns, tile_vectors(code.machine), rest):
        vectors = range(len(masks))
        tile = [(r, v) for r in range(height) for v in vectors]
        sums = {place: Variable(code.constant(code.vector, 0)) for place in tile}
        panel = b + j // panel_width(code.machine) * b_panel
        with code.loop(K) as k:
            ws = [code.load(code.vector, panel + k * b_down + v * lanes, masks[v]) for v in vectors]
            for r in range(height):
                x = code.broadcast(code.load("float", a_rows[r] + k * a_across))
                for v in vectors:
                    sums[r, v].set(sums[r, v].get() + x * ws[v])
        with code.when(has_start > 0):  # last, so that small terms are not lost beside a large sum
            for r, v in tile:
                first = code.load(code.vector, start + (r * start_down + j) + v * lanes, masks[v])
                sums[r, v].set(sums[r, v].get() + first)
        for r, v in tile:
            code.store(sums[r, v].get(), out + (r * out_down + j) + v * lanes, masks[v])


@native("piiip")
def pack_block(code: Code, arguments: list[Any], is_transposed: bool, element: str) -> None:
    """Copy b, (K, columns), into panels of K rows. K is rounded up to a whole number of vectors."""
    b, stride, K, columns, out = arguments
    b = b.pointing_to(element)
    lanes, width, depth = code.lanes, panel_width(code.machine), rounded_up(K, code.lanes)
    if not is_transposed:
        with code.loop(K) as k:
            for j, masks in code.by_vectors(columns, width // lanes):
                for v, mask in enumerate(masks):
                    source = b + (k * stride + j) + v * lanes
                    code.prefetch(source + stride * STREAMS)
                    x = code.load(code.vector, source, mask)
                    code.store(x, out + (j * depth + k * width) + v * lanes)
        return
    with code.loop(columns, lanes) as j:
        sources = [b + code.least(j + n, columns - 1) * stride for n in range(lanes)]
        target = out + ((j - j % width) * depth + j % width)
        for k, (mask,) in code.by_vectors(K):
            square = [code.load(code.vector, source + k, mask) for source in sources]
            for s in (s for s in (8, 4, 2, 1) if s < lanes):  # these shuffles transpose it
                low = [lanes + n - s if n & s else n for n in range(lanes)]
                square = [
                    code.shuffle(square[n & ~s], square[n | s], [lane + (n & s) for lane in low])
                    for n in range(lanes)
                ]
            for n, x in enumerate(square):
                code.store(x, target + k * width + n * width)


@native(ROUTINE)
def by_blocks(code: Code, arguments: list[Any], element: str) -> None:
    """A product, one block of b at a time, and for each block one strip of rows at a time."""
    addresses, table, rows, columns, scratch, _ = arguments
    out, a, b, start = (code.load("ptr", addresses + 2 * k) for k in range(4))
    K, out_down, a_down, a_across, b_down, b_across, start_down, has_start = (
        table[k] for k in range(8)
    )
    depth, b_panel, pack = table[8], table[9], table[10]
    width, a_step = panel_width(code.machine), max(code.lanes, 8)
    with code.loop(columns, WIDTH) as j, code.loop(K, depth) as k:
        block_columns, block_depth = code.least(columns - j, WIDTH), code.least(K - k, depth)
        block = [b + (k * b_down + j // width * b_panel), b_down, b_panel]
        with code.when(pack > 0):
            source = b.pointing_to(element) + (k * b_down + j * b_across)
            stride = code.select(b_across == 1, b_down, b_across)
            code.call("void", pack, source, stride, block_depth, block_columns, scratch)
        packed = [scratch, code.integer(width), rounded_up(block_depth, code.lanes) * width]
        block = [code.select(pack > 0, x, y) for x, y in zip(packed, block, strict=True)]

        strips, done = rounded_up(rows, TILE_ROWS) // TILE_ROWS, Variable(code.integer(0))
        with code.loop(strips) as count:
            i = done.get()
            height = (rows - i) // (strips - count)  # the strips get nearly equal heights
            done.set(i + height)
            source, copy = a + (i * a_down + k * a_across), scratch + DEPTH * WIDTH
            with code.when(a_across > 1):  # a transpose: gather the strip's columns first
                masks = [code.first_lanes(height - n) for n in range(0, TILE_ROWS, code.lanes)]
                with code.loop(block_depth) as n:
                    code.prefetch(source + n * a_across + (LINE + TILE_ROWS))
                    for v, mask in enumerate(masks):
                        x = code.load(code.vector, source + n * a_across + v * code.lanes, mask)
                        code.store(x, copy + n * a_step + v * code.lanes)
            strip_a = (
                code.select(a_across > 1, copy, source),
                a_down,
                code.select(a_across > 1, a_step, a_across),
            )
            target = out + (i * out_down + j), out_down
            first = start + (i * start_down + j), start_down  # later blocks add to the result
            so_far = [code.select(k == 0, x, y) for x, y in zip(first, target, strict=True)]
            sizes = has_start + k, block_depth, block_columns
            code.call("void", table[10 + height], *strip_a, *block, *target, *so_far, *sizes)


@native(ROUTINE)
def by_sums(code: Code, arguments: list[Any], height: int, element: str) -> None:
    """A few rows times a matrix: each row of the result is a weighted sum of the rows of b.

    b is read only once, so packing it would not pay.
    """
    addresses, table, _, columns, *_ = arguments
    out, a, b, start = (code.load("ptr", addresses + 2 * k) for k in range(4))
    K, out_down, a_down, a_across, b_down, _, start_down, has_start = (table[k] for k in range(8))
    out_rows = [out + r * out_down for r in range(height)]
    for j, (mask,) in code.by_vectors(columns):
        for r, row in enumerate(out_rows):
            first = code.load(code.vector, start + r * start_down + j, mask)
            code.store(code.select(has_start > 0, first, 0), row + j, mask)

    def add_rows_of_b(ks: list[Any]) -> None:
        b_rows = [b.pointing_to(element) + k * b_down for k in ks]
        weights = [
            [code.broadcast(code.load("float", a + r * a_down + k * a_across)) for k in ks]
            for r in range(height)
        ]
        for j, (mask,) in code.by_vectors(columns):
            ws = [code.load(code.vector, row + j, mask) for row in b_rows]
            for row, xs in zip(out_rows, weights, strict=True):
                total = code.load(code.vector, row + j, mask)
                for x, w in zip(xs, ws, strict=True):
                    total = total + x * w
                code.store(total, row + j, mask)

    with code.loop(K // STREAMS) as k:
        add_rows_of_b([k * STREAMS + n for n in range(STREAMS)])
    with code.loop(K % STREAMS) as n:
        add_rows_of_b([K - 1 - n])


@native(ROUTINE)
def by_dots(code: Code, arguments: list[Any], height: int, element: str) -> None:
    """A few rows times a transpose: each result is the dot product of two rows in memory."""
    addresses, table, _, columns, *_ = arguments
    out, a, b, start = (code.load("ptr", addresses + 2 * k) for k in range(4))
    b = b.pointing_to(element)
    K, out_down, a_down, _, _, b_across, start_down, has_start = (table[k] for k in range(8))
    # We read b at a few places that are far apart. Each place then moves straight through memory,
    # which lets the processor fetch ahead.
    together = min(12 // height, 4)
    apart = rounded_up(columns, together) // together
    with code.loop(apart) as j:
        places = [code.least(j + n * apart, columns - 1) for n in range(together)]
        a_rows, b_rows = [a + r * a_down for r in range(height)], [b + n * b_across for n in places]
        sums = [[Variable(code.constant(code.vector, 0)) for _ in places] for _ in a_rows]
        for k, (mask,) in code.by_vectors(K):
            ws = [code.load(code.vector, row + k, mask) for row in b_rows]
            for row, totals in zip(a_rows, sums, strict=True):
                x = code.load(code.vector, row + k, mask)
                for total, w in zip(totals, ws, strict=True):
                    total.set(total.get() + x * w)
        for r, totals in enumerate(sums):
            for total, n in zip(totals, places, strict=True):
                first = code.select(
                    has_start > 0, code.load("float", start + r * start_down + n), 0
                )
                code.store(
                    first + code.fold(total.get(), lambda x, y: x + y), out + r * out_down + n
                )


@native(ROUTINE)
def pack_whole(code: Code, arguments: list[Any]) -> None:
    addresses, table, K, columns, *_ = arguments
    b, out = (code.load("ptr", addresses + 2 * k) for k in range(2))
    code.call("void", table[1], b, table[0], K, columns, out)
