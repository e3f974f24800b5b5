"""Recording a function's kernels once, as a CUDA graph, and replaying them with a single launch.

A graph repeats the same kernels on the same addresses, and runs none of the Python again. So
whatever changes between calls has to be an argument, or live in GPU memory that stays in place.
"""

import contextlib
import gc
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from scratchnn.backend.device import Array, current, to_device, xp
from scratchnn.backend.nested import leaves, map_leaves

MAX_GRAPHS = 1024  # Tatoeba's sentences, batched by length, come in about 400 shapes
SPARE_BYTES = 1 << 30  # of freed memory, that CuPy may keep beside the graphs'


class _Recording(NamedTuple):
    graph: Any
    inputs: list[Array]
    outputs: Any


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


def _shapes(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return tuple([_shapes(item) for item in value])
    return None if value is None else (value.shape, value.dtype)


class Replayed:
    """Wraps a function from arrays to arrays. They may be nested, None, or on the host.

    For each combination of shapes, the first call runs normally, which compiles the kernels and
    creates any lasting state. The second is recorded. From then on, calls are replays.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.enabled = current.replay
        self.recordings: dict[Any, _Recording | None] = {}  # the least recently used comes first
        if self.enabled:
            # Temporaries that were freed while recording are written again by every replay, so
            # nothing else may be given their memory. Graphs run one at a time and can share it.
            self.pool = xp.cuda.MemoryPool(_lasting_allocator())
            self.stream = xp.cuda.Stream(non_blocking=True)

    def __call__(self, *args: Any) -> Any:
        recording = self._recording(args) if self.enabled else None
        args = map_leaves(to_device, args)
        if recording is None:
            return self.function(*args)
        for fixed, array in zip(recording.inputs, leaves(args), strict=True):
            fixed[...] = array
        recording.graph.launch()
        return map_leaves(lambda output: output.copy("K"), recording.outputs)

    def _recording(self, args: Any) -> _Recording | None:
        key = _shapes(args)
        seen = key in self.recordings
        recording = self.recordings.pop(key, None)
        if seen and recording is None:
            recording = self._record(args)
        self.recordings[key] = recording
        if len(self.recordings) > MAX_GRAPHS:
            del self.recordings[next(iter(self.recordings))]
        return recording

    def _record(self, args: Any) -> _Recording | None:
        if xp.get_default_memory_pool().free_bytes() > SPARE_BYTES:
            xp.get_default_memory_pool().free_all_blocks()  # the first call's temporaries
        inputs = map_leaves(lambda array: xp.empty(array.shape, array.dtype, "F"), args)
        with _no_collection(), self.stream, xp.cuda.using_allocator(self.pool.malloc):
            self.stream.begin_capture()
            try:
                outputs = self.function(*inputs)
                return _Recording(self.stream.end_capture(), leaves(inputs), outputs)
            except Exception as error:
                with contextlib.suppress(Exception):  # a spoilt recording reports that as it ends
                    self.stream.end_capture()
                if isinstance(error, MemoryError):
                    raise
                warnings.warn(f"running without CUDA graphs: {error}", stacklevel=2)
        self.enabled = False  # recording runs nothing, so the call can simply be made again
        return None


def replayed(function: Callable[..., Any]) -> Callable[..., Any]:
    """`Replayed(function)` where graphs are in use, and otherwise the function itself."""
    return Replayed(function) if current.replay else function
