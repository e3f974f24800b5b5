"""Recording a function's kernels as a CUDA graph, which replays them with a single launch."""

import contextlib
import gc
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from scratchnn.backend.device import xp
from scratchnn.backend.nested import map_arrays

SPARE_BYTES = 1 << 30  # CuPy may keep this much freed memory, besides what the graphs use


def _lasting_allocator() -> Callable[[int], Any]:
    """A pool that is short of memory releases its free blocks. We keep them: graphs use them."""
    blocks = []

    def allocate(size: int) -> Any:
        blocks.append(xp.cuda.Memory(size))
        return xp.cuda.MemoryPointer(blocks[-1], 0)

    return allocate


@contextlib.contextmanager
def _no_collection() -> Iterator[None]:
    """Pause the garbage collector, so that it destroys no old graph during a recording."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class GraphRecorder:
    def __init__(self) -> None:
        # Temporaries that were freed while recording are written again by every replay, so
        # nothing else may be given their memory. Graphs run one at a time and can share it.
        self.pool = xp.cuda.MemoryPool(_lasting_allocator())
        self.stream = xp.cuda.Stream(non_blocking=True)

    def record(self, function: Callable[..., Any], args: Any) -> tuple[Any, Any, Any] | None:
        """Return the graph, its inputs and its outputs. Nothing runs, so a failure does no harm."""
        if xp.get_default_memory_pool().free_bytes() > SPARE_BYTES:
            xp.get_default_memory_pool().free_all_blocks()  # the first call's temporaries
        inputs = map_arrays(lambda array: xp.empty(array.shape, array.dtype), args)
        with _no_collection(), self.stream, xp.cuda.using_allocator(self.pool.malloc):
            self.stream.begin_capture()
            try:
                outputs = function(*inputs)
                return self.stream.end_capture(), inputs, outputs
            except Exception as error:
                with contextlib.suppress(Exception):  # ending a failed recording raises again
                    self.stream.end_capture()
                if isinstance(error, MemoryError):
                    raise
                warnings.warn(f"running without CUDA graphs: {error}", stacklevel=2)
        return None
