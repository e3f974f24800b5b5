"""Writing traced assignments as a CUDA kernel, in which each thread does one element.

Sizes and strides are arguments, so a kernel is compiled once, whatever the batch size.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

from scratchnn.backend.device import Array, xp
from scratchnn.backend.tracing import C_OPERATIONS, Assignments, Expression, View

THREADS = 128  # per block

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


class Kernel:
    def __init__(self, assignments: Assignments, dtype: Any) -> None:
        self._views: dict[View, int] = {}
        self._variables: dict[str, str] = {}  # C expression -> name, so that none is repeated
        self._emitted: dict[Expression, str] = {}
        writes = [f"{self._element(t)} = {self._emit(value)};" for t, value in assignments.items()]
        reads = [f"real {name} = {code};" for code, name in self._variables.items()]
        parameters = [f"real* a{n}" for n in self._views.values()]
        parameters += [f"size a{n}_0, size a{n}_i, size a{n}_j" for n in self._views.values()]
        self.source = TEMPLATE.format(
            real={"f": "float", "d": "double"}[dtype.char],
            parameters=", ".join([*parameters, "size count", "size inner"]),
            body="\n    ".join(reads + writes),
        )

        # Neighbouring threads differ in j, which should run along the target's memory.
        target = next(iter(assignments))
        axes = (1, 0) if target.slot.order == "F" else (0, 1)
        count, inner = math.prod(target.shape), (1, 1, *target.shape)[-2:][axes[1]]
        self._geometry = [n for view in self._views for n in _layout(view, axes)] + [count, inner]
        self._grid = (math.ceil(count / THREADS),)

    def _element(self, view: View) -> str:
        n = self._views.setdefault(view, len(self._views))
        return f"a{n}[a{n}_0 + i * a{n}_i + j * a{n}_j]"

    def _emit(self, expression: Expression) -> str:
        """The name of a C variable that holds the expression."""
        if expression not in self._emitted:
            if isinstance(expression, float):
                code = repr(expression).replace("inf", "1.0 / 0.0").replace("nan", "0.0 / 0.0")
            elif isinstance(expression, View):
                code = self._element(expression)
            else:
                code = C_OPERATIONS[expression.name].format(*map(self._emit, expression.operands))
            self._emitted[expression] = self._variables.setdefault(code, f"v{len(self._variables)}")
        return self._emitted[expression]

    def launch(self, arrays: Sequence[Array]) -> None:
        pointers = [arrays[view.slot.index] for view in self._views]
        # CuPy passes an array as its address and a Python int as a long long.
        _compiled(xp.RawKernel, self.source)(self._grid, (THREADS,), (*pointers, *self._geometry))


def _layout(view: View, axes: tuple[int, int]) -> tuple[int, int, int]:
    """The offset, and the strides along i and j. A stride of 0 broadcasts."""
    shape, strides = (1, 1, *view.shape)[-2:], (0, 0, *view.slot.strides)[-2:]
    along_i, along_j = (strides[axis] if shape[axis] > 1 else 0 for axis in axes)
    return view.start * strides[1], along_i, along_j


@functools.cache
def _compiled(raw_kernel: Any, source: str) -> Any:
    return raw_kernel(source, "fused")
