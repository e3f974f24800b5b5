"""Choosing the device, and moving arrays to and from it."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from scratchnn.backend import processes
from scratchnn.backend.gpu.cublas import gemm
from scratchnn.errors import DeviceError, InputError
from scratchnn.notices import notify

type Array = np.ndarray[Any, Any]  # on a GPU it is CuPy's, which has the same interface

MODES = (
    "plain",  # NumPy or CuPy as it comes: one operation at a time
    "fused",  # `scan` and `@fused` are compiled
    "replayed",  # and a decoding step is recorded (replay.py); on a GPU, any step is
)
DEFAULT_MODE = "replayed"

INSTALL_ADVICE = (
    'A GPU needs an NVIDIA driver and one build of CuPy 14: pip install "cupy-cuda13x[ctk]" if '
    'nvidia-smi shows CUDA 13, but "cupy-cuda12x[ctk]" for CUDA 12 and for any GTX 10-series card, '
    'P100 or V100. Otherwise choose the device "cpu".'
)

# glibc returns large freed blocks to the system, and the next step pays page faults to get them
# back. Freeing one block of just under 32 MiB raises that threshold (see mallopt(3)), so layers
# can allocate freely and need no work buffers. The block is never touched and costs nothing.
np.empty(31 << 20, np.uint8)


@functools.cache
def can_compile() -> bool:
    """Whether generated machine code can run on this computer's CPU."""
    try:
        from llvmlite.binding import check_jit_execution

        check_jit_execution()
    except ImportError:  # llvmlite has no build for some platforms
        return False
    except OSError as error:
        notify(f"using plain NumPy, which is slower, because no code can be compiled: {error}")
        return False
    return True


@dataclass
class _Current:
    module: Any = np
    gpu: bool = False
    fuse: bool = False
    replay: bool = False


current = _Current(fuse=can_compile(), replay=can_compile())


class _ArrayModule:
    """Stands for numpy or cupy, whichever `set_device` chose, even if imported before the call."""

    def __getattr__(self, name: str) -> Any:
        self.__dict__[name] = found = getattr(current.module, name)
        return found


xp: Any = _ArrayModule()


def set_device(device: str = "auto", *, mode: str = DEFAULT_MODE) -> str:
    """Choose "cpu", "gpu", or "auto" (the GPU if it works), and return the choice.

    Call it before building a model. `mode`, one of MODES, says what is compiled.
    """
    if device not in ("auto", "cpu", "gpu"):
        raise InputError(f'the device is "auto", "cpu" or "gpu", not {device!r}')
    if mode not in MODES:
        raise InputError(f"the mode is one of {', '.join(MODES)}, not {mode!r}")
    module = np
    if device != "cpu":
        try:
            module = _working_cupy(mode)
        except DeviceError as error:
            if device == "gpu":
                raise
            if getattr(error.__cause__, "name", "") != "cupy":  # CuPy is there, so a GPU was meant
                notify(f"using the CPU: {error}")
    current.module, current.gpu = module, module is not np
    current.fuse = (current.gpu or can_compile()) and mode != "plain"
    current.replay = current.fuse and mode == "replayed"
    vars(xp).clear()
    return get_device()


def _working_cupy(mode: str = "plain") -> Any:
    """CuPy imports happily with no driver or no cuBLAS, so run a kernel and a product."""
    stage = "CuPy cannot be imported"
    try:
        import cupy

        stage = "CUDA finds no usable GPU"
        cupy.cuda.Device(processes.world.local_rank % cupy.cuda.runtime.getDeviceCount()).use()
        stage = "CuPy cannot run a kernel"
        twos = cupy.ones((2, 2), np.float32) + 1
        stage = "cuBLAS cannot multiply matrices"
        product = cupy.empty_like(twos)
        (cupy.matmul if mode == "plain" else gemm)(twos, twos, out=product)
        if not (product.get() == 8).all():
            raise ArithmeticError("the product is wrong")
    except Exception as error:
        raise DeviceError(f"{stage} ({str(error).strip()}). {INSTALL_ADVICE}") from error
    return cupy


def get_device() -> str:
    return "gpu" if current.gpu else "cpu"


def describe_device() -> str:
    if not current.gpu:
        return "cpu"
    card = xp.cuda.runtime.getDeviceProperties(xp.cuda.Device().id)
    return f"gpu ({card['name'].decode()})"


def is_on_gpu(x: object) -> bool:
    return hasattr(x, "__cuda_array_interface__")


def address_of(x: Any) -> int:
    return x.data.ptr if is_on_gpu(x) else x.ctypes.data


def to_cpu(x: Any) -> np.ndarray:
    """`x` as a NumPy array. Reading from the GPU waits for all the work queued on it."""
    if type(x) is np.ndarray:
        return x
    try:
        return np.asarray(x.get() if is_on_gpu(x) else x)
    except ValueError as error:
        raise InputError(
            "the rows have different lengths, so they do not form an array. "
            "For rows of token ids, scratchnn.pad(rows) makes them equally long"
        ) from error


def to_gpu(x: Any) -> Array:
    """`x` as a CuPy array, whichever device is chosen."""
    return (current.module if current.gpu else _working_cupy()).asarray(x)


def to_device(x: Any, dtype: Any = None) -> Array:
    """`x` on the chosen device; copied only if it has to move or change type."""
    return xp.asarray(x if current.gpu else to_cpu(x), dtype)
