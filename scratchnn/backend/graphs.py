"""Recording a function's kernels once, as a CUDA graph, and replaying them with a single launch.

A graph repeats the same kernels on the same addresses, and runs none of the Python again. So
whatever changes between calls has to be an argument, or live in GPU memory that stays in place.
"""

import contextlib
import gc
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from scratchnn.backend.device import Array, current, to_device, xp

MAX_GRAPHS = 1024  # Tatoeba's sentences, batched by length, come in about 400 shapes
SPARE_BYTES = 1 << 30  # of freed memory, that CuPy may keep beside the graphs'


class _Recording(NamedTuple):
    graph: Any
    inputs: list[Array]
    outputs: Sequence[Array]


def _lasting_allocator() -> Callable[[int], Any]:
    """A pool that runs short gives its free blocks back. These stay for as long as it lives."""
    blocks = []

    def allocate(size: int) -> Any:
        blocks.append(xp.cuda.Memory(size))
        return xp.cuda.MemoryPointer(blocks[-1], 0)

    return allocate


@contextlib.contextmanager
def _no_collection() -> Iterator[None]:
    """So that no old graph or pool is torn down in the middle of a recording."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Replayed:
    """Wraps a function from arrays (or None) to a list of arrays. Arguments may be on the host.

    For each combination of shapes, the first call runs normally, which compiles the kernels and
    creates any lasting state. The second is recorded. From then on, calls are replays.
    """

    def __init__(self, function: Callable[..., Sequence[Array]]) -> None:
        self.function = function
        self.enabled = current.replay
        self.recordings: dict[Any, _Recording | None] = {}  # the least recently used comes first
        if self.enabled:
            # Temporaries that were freed while recording are written again by every replay, so
            # nothing else may be given their memory. Graphs run one at a time and can share it.
            self.pool = xp.cuda.MemoryPool(_lasting_allocator())
            self.stream = xp.cuda.Stream(non_blocking=True)

    def __call__(self, *arrays: Array) -> Sequence[Array]:
        recording = self._recording(arrays) if self.enabled else None
        if recording is None:
            return self.function(*(None if a is None else to_device(a) for a in arrays))
        for fixed, array in zip(recording.inputs, arrays, strict=True):
            if array is not None:
                fixed[...] = xp.asarray(array)
        recording.graph.launch()
        return [output.copy("K") for output in recording.outputs]

    def _recording(self, arrays: Sequence[Array]) -> _Recording | None:
        key = tuple(None if a is None else (a.shape, a.dtype) for a in arrays)
        seen = key in self.recordings
        recording = self.recordings.pop(key, None)
        if seen and recording is None:
            recording = self._record(arrays)
        self.recordings[key] = recording
        if len(self.recordings) > MAX_GRAPHS:
            del self.recordings[next(iter(self.recordings))]
        return recording

    def _record(self, arrays: Sequence[Array]) -> _Recording | None:
        if xp.get_default_memory_pool().free_bytes() > SPARE_BYTES:
            xp.get_default_memory_pool().free_all_blocks()  # the first call's temporaries
        inputs = [None if a is None else xp.empty(a.shape, a.dtype, "F") for a in arrays]
        with _no_collection(), self.stream, xp.cuda.using_allocator(self.pool.malloc):
            self.stream.begin_capture()
            try:
                outputs = self.function(*inputs)
                return _Recording(self.stream.end_capture(), inputs, outputs)
            except Exception as error:
                with contextlib.suppress(Exception):  # a spoilt recording reports that as it ends
                    self.stream.end_capture()
                if isinstance(error, MemoryError):
                    raise
                warnings.warn(f"running without CUDA graphs: {error}", stacklevel=2)
        self.enabled = False  # recording runs nothing, so the call can simply be made again
        return None
