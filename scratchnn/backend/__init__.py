"""Where the arithmetic happens: NumPy, compiled code on the CPU, or CuPy on a GPU.

Layers say what to compute, and this package says how. Start with scan.py and fusion.py.
"""

from scratchnn.backend.arrays import (
    Scalars,
    add,
    concatenate,
    extended,
    matmul,
    may_be_true,
    quiet_blas,
    random_generator,
    rescale,
    sum_by_id,
    sum_of_squares,
    zeros_like,
)
from scratchnn.backend.device import (
    Array,
    describe_device,
    get_device,
    set_device,
    to_cpu,
    to_device,
    to_gpu,
    xp,
)
from scratchnn.backend.fusion import fused
from scratchnn.backend.scan import scan

__all__ = [
    "Array",
    "Scalars",
    "add",
    "concatenate",
    "describe_device",
    "extended",
    "fused",
    "get_device",
    "matmul",
    "may_be_true",
    "quiet_blas",
    "random_generator",
    "rescale",
    "scan",
    "set_device",
    "sum_by_id",
    "sum_of_squares",
    "to_cpu",
    "to_device",
    "to_gpu",
    "xp",
    "zeros_like",
]
