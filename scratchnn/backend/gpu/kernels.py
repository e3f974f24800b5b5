"""Writing a planned kernel as CUDA C, in which each thread does one element.

Sizes and strides are arguments, so a kernel is compiled once, whatever the batch size.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

from scratchnn.backend.device import Array, xp
from scratchnn.backend.planning import Kernel
from scratchnn.backend.tracing import UntraceableError, View

THREADS = 128  # per block
MAX_PARAMETER_BYTES = 4096  # the limit on every GPU; those from Volta on allow more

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
    "where": "{} ? {} : {}",
    "greater": "{} > {}",
    "less": "{} < {}",
    "greater_equal": "{} >= {}",
    "less_equal": "{} <= {}",
}

TEMPLATE = """\
typedef {real} real;
typedef long long size;
extern "C" __global__ void fused({parameters}) {{
    size thread = (size)blockIdx.x * blockDim.x + threadIdx.x;
    if (thread >= count) return;
    size i = thread / inner, j = thread % inner;
    {body}
}}
"""
ELEMENT = "a{0}[a{0}_0 + i * a{0}_i + j * a{0}_j]"


def offset_at(view: View, t: int) -> int:
    return view.offset + t * view.step + t % 2 * view.flip


class Launcher:
    def __init__(self, kernel: Kernel, dtype: Any) -> None:
        if any(view.period for view in kernel.views):
            raise UntraceableError("on a GPU, only one row or one column can be broadcast")
        lines, numbers = [], range(len(kernel.views))
        for place, (name, *operands) in enumerate(kernel.code):
            if name == "store":
                lines.append(f"{ELEMENT.format(operands[1])} = v{operands[0]};")
                continue
            if name == "number":
                code = repr(kernel.numbers[operands[0]])
                code = code.replace("inf", "1.0 / 0.0").replace("nan", "0.0 / 0.0")
            elif name in ("load", "broadcast"):
                code = ELEMENT.format(*operands)
            else:
                code = C_OPERATIONS[name].format(*(f"v{k}" for k in operands))
            lines.append(f"real v{place} = {code};")
        parameters = [f"real* a{n}" for n in numbers]
        parameters += [f"size a{n}_0, size a{n}_i, size a{n}_j" for n in numbers]
        if 32 * len(numbers) + 16 > MAX_PARAMETER_BYTES:  # each number and address has 8 bytes
            raise UntraceableError("a kernel has too many arrays")
        self.source = TEMPLATE.format(
            real={"f": "float", "d": "double"}[dtype.char],
            parameters=", ".join([*parameters, "size count", "size inner"]),
            body="\n    ".join(lines),
        )

        # Neighbouring threads differ in j, which should run along the target's memory.
        target = kernel.views[-1]
        is_flipped = target.across > 1 and target.down == 1
        self.views = [view.T if is_flipped else view for view in kernel.views]
        self.sizes = kernel.rows * kernel.columns, self.views[-1].columns

    def launch(self, arrays: Sequence[Array], t: int) -> None:
        geometry: list[int] = []
        for x in self.views:  # a stride of 0 broadcasts
            geometry += offset_at(x, t), x.down * (x.rows > 1), x.across * (x.columns > 1)
        # CuPy passes an array as its address and a Python int as a long long.
        arguments = (*(arrays[view.array] for view in self.views), *geometry, *self.sizes)
        _compiled(xp.RawKernel, self.source)(
            (math.ceil(self.sizes[0] / THREADS),), (THREADS,), arguments
        )


@functools.cache
def _compiled(raw_kernel: Any, source: str) -> Any:
    return raw_kernel(source, "fused")
