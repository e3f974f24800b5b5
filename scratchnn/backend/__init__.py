"""Where the arithmetic happens: NumPy on the CPU, or CuPy on a GPU.

Read in this order: device, arrays, fusion, tracing, kernels, cublas, graphs, processes.
"""

from scratchnn.backend.arrays import (
    Scalars,
    add_in_place,
    blocks,
    concatenate,
    in_order,
    matmul,
    random_generator,
    rescale,
    stacked,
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

__all__ = [
    "Array",
    "Scalars",
    "add_in_place",
    "blocks",
    "concatenate",
    "describe_device",
    "fused",
    "get_device",
    "in_order",
    "matmul",
    "random_generator",
    "rescale",
    "set_device",
    "stacked",
    "to_cpu",
    "to_device",
    "to_gpu",
    "xp",
]
