"""From a plan to jobs for the threads: which work is cut by rows, and which by columns.

No sum is ever cut between two parts, so the result is the same for any number of threads.
"""

import itertools
import math
import struct
from typing import Any

import numpy as np

from scratchnn.backend.cores import usable_cores
from scratchnn.backend.cpu.kernels import along_memory, kernel_call
from scratchnn.backend.cpu.machine import this_machine
from scratchnn.backend.cpu.memory import aligned
from scratchnn.backend.cpu.products import packing_call, product_call, upright
from scratchnn.backend.cpu.threads import MAX_OPERANDS, Call, Job, pool
from scratchnn.backend.cpu.tiles import TILE_ROWS, WIDTH, panel_width, rounded_up
from scratchnn.backend.planning import Kernel, Plan, Product, Stage
from scratchnn.backend.tape import current_tape
from scratchnn.backend.tracing import UntraceableError, View

# Giving work to another thread takes time, so a part should be at least about this large.
KERNEL_PART = 1 << 14  # elements; that is also few enough to stay in the cache
PRODUCT_PART = 1 << 18  # multiplications
LOOP_PART = 30  # rows of a batch, in a loop through time

# On a Mac, NumPy multiplies with Accelerate, which has matrix hardware that our code cannot use.
HAS_ACCELERATE = np.show_config("dicts")["Build Dependencies"]["blas"]["name"] == "accelerate"


class Program:
    def __init__(self, plan: Plan, jobs: list[Job] | None = None) -> None:
        """`jobs`, if given, take the place of the plan's stages."""
        is_a_loop = bool(plan.before)
        if HAS_ACCELERATE and not is_a_loop and any(map(_is_a_large_product, plan.stages)):
            raise UntraceableError("NumPy's own product is faster")
        self.plan, self.machine, self.threads = plan, this_machine(), usable_cores()
        self.packed: dict[View, View] = {}
        before = self._one_by_one(plan.before) + (jobs or []) + self._packing()
        if whole_loop := self._by_rows():
            rounds = [(1, [*before, whole_loop])]
        else:
            rounds = [(1, before), (plan.steps, self._one_by_one(plan.stages))]

        words = [len(rounds)]
        for steps, each in rounds:
            words += [steps, len(each), *itertools.chain(*(job.encoded() for job in each))]
        everything = [job for _, each in rounds for job in each]
        if any(len(call.operands) > MAX_OPERANDS for job in everything for call in job.calls):
            raise UntraceableError("a kernel has too many arrays")
        self.words = struct.pack(f"{len(words)}q", *words)
        self.helpers = min(max([1, *(math.prod(job.grid) for job in everything)]), self.threads) - 1
        self.allocators = [
            (aligned if math.prod(shape) > KERNEL_PART else np.empty, shape)
            for shape in plan.shapes
        ]
        self.addresses = struct.Struct(f"{plan.arguments + len(plan.shapes)}P")

    def run(self, arguments: list[np.ndarray]) -> list[np.ndarray]:
        for k in self.plan.written:
            if not arguments[k].flags.writeable:
                raise ValueError("assignment destination is read-only")
        arrays = arguments + [allocate(shape, "f") for allocate, shape in self.allocators]
        call = self.words, self.addresses.pack(*map(id, arrays)), self.helpers
        pool.run(*call)
        if tape := current_tape():
            tape.note(lambda: pool.run(*call), arguments, arrays[len(arguments) :])
        return arrays

    def _is_fixed(self, b: View) -> bool:
        return b.array < self.plan.arguments and not b.step

    def _packing(self) -> list[Job]:
        """Return the jobs that pack a loop's weights into panels, once, before its first step."""
        jobs = []
        for stage in self.plan.stages if self.plan.steps > 2 else ():
            if (
                isinstance(stage, Product)
                and self._is_fixed(stage.b)
                and stage.b not in self.packed
            ):
                each = self._columns_each(
                    stage.b.columns, stage.b.rows * stage.b.columns // KERNEL_PART
                )
                call, self.packed[stage.b] = packing_call(self.machine, self.plan, stage.b, each)
                jobs.append(_job([call]))
        return jobs

    def _by_rows(self) -> Job | None:
        """Each thread takes some of the batch's rows through all the steps, waiting for no one."""
        stages = self.plan.stages
        products = [stage for stage in stages if isinstance(stage, Product)]
        rows = {stage.rows if isinstance(stage, Kernel) else stage.out.rows for stage in stages}
        if len(rows) != 1 or not self.packed:
            return None
        if any(x.b not in self.packed or x.a.across != 1 for x in products):
            return None
        N, weights = rows.pop(), sum(x.b.rows * x.b.columns for x in products)
        parts = min(self.threads, N // 4, N * weights * self.plan.steps // PRODUCT_PART)
        if weights > PRODUCT_PART // 4 and parts < self.threads:
            return None  # there are too few rows for the threads, so we cut products by columns
        if parts == self.threads:  # with more parts than threads, a slow core takes fewer of them
            parts *= max(N // (parts * LOOP_PART), 1)
        each = math.ceil(N / max(parts, 1))
        calls = [
            product_call(self.machine, stage, each, stage.out.columns, self.packed[stage.b])
            if isinstance(stage, Product)
            else kernel_call(self.machine, stage, each)  # type: ignore[arg-type]
            for stage in stages
        ]
        return _job(calls, self.plan.steps)

    def _one_by_one(self, stages: list[Stage]) -> list[Job]:
        """Make a job for each product. Neighbouring kernels share one, to keep rows in cache."""
        jobs = []
        if len(stages) == 1 and isinstance(stages[0], Kernel):
            stages = [along_memory(stages[0])]
        for rows, group in itertools.groupby(stages, lambda x: isinstance(x, Kernel) and x.rows):
            alike: list = list(group)
            if rows:
                parts = math.ceil(rows * max(x.columns for x in alike) / KERNEL_PART)
                each = math.ceil(rows / (rounded_up(parts, self.threads) if parts > 1 else 1))
                jobs.append(_job([kernel_call(self.machine, x, each) for x in alike]))
            else:
                jobs += [self._product(upright(x)) for x in alike]
        return jobs

    def _product(self, product: Product) -> Job:
        M, K, N = product.a.rows, product.a.columns, product.b.columns
        packed = self.packed.get(product.b)
        worth = max(M, TILE_ROWS) * K * N // PRODUCT_PART
        rows_each, columns_each = M, self._columns_each(N, worth)
        if M > TILE_ROWS and not packed and worth > 1:
            # Each part packs its own columns of b, so a cut by rows pays only with many rows.
            across = math.ceil(N / WIDTH)
            down = max(min(math.ceil(4 * self.threads / across), M // 256), 1)
            if (across * down) % self.threads and across * down < 8 * self.threads:
                if N / across >= M / down:
                    across = rounded_up(across, self.threads)
                else:
                    down = rounded_up(down, self.threads)
            rows_each = rounded_up(math.ceil(M / down), TILE_ROWS)
            columns_each = rounded_up(math.ceil(N / across), panel_width(self.machine))
        return _job([product_call(self.machine, product, rows_each, columns_each, packed)])

    def _columns_each(self, columns: int, worth: int) -> int:
        parts = max(min(self.threads, worth), 1)
        return rounded_up(math.ceil(columns / parts), panel_width(self.machine))


def _is_a_large_product(stage: Stage) -> bool:
    if not isinstance(stage, Product) or stage.b.element != "float32":
        return False
    M, K, N = stage.a.rows, stage.a.columns, stage.b.columns
    return M > TILE_ROWS and M * K * N > 4 * PRODUCT_PART


def _job(calls: list[Call], steps: int = 1) -> Job:
    down, across = (math.ceil(whole / each) for whole, each in (calls[0].rows, calls[0].columns))
    return Job(calls, (down, across), steps)


def stacked_products(product: Product, stack: Any, moves: list[Any]) -> Job:
    """Return a job for a stack of products. `moves` holds the stack's strides in out, a and b."""
    M, N = product.out.rows, product.out.columns
    call = product_call(this_machine(), product, M, N)
    operands = [
        x._replace(part_down=i, part_across=j)
        for x, (i, j) in zip(call.operands, [*moves, moves[0]], strict=True)
    ]
    return Job(
        [Call(call.function, (M * stack[0], M), (N * stack[1], N), operands, call.table)], stack
    )
