"""Recording a function's work once, and replaying it with none of its Python.

On a GPU the recording is a CUDA graph (gpu/graphs.py), and on the CPU a tape (tape.py). Either one
repeats the same work on the same addresses. So whatever changes between calls has to be an
argument, or live in memory that stays in place.
"""

import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from scratchnn.backend.device import Array, current, to_device
from scratchnn.backend.fusion import is_debugging, is_ours
from scratchnn.backend.gpu.graphs import GraphRecorder
from scratchnn.backend.nested import NESTS, leaves, map_leaves
from scratchnn.backend.tape import Tape

MAX_GRAPHS = 1024  # Tatoeba's sentences, batched by length, come in about 400 shapes
MAX_TAPES = 16


class _Recording(NamedTuple):
    graph: Any
    inputs: list[Array]
    outputs: Any


def _shapes(value: Any, arrays: list[Array]) -> Any:
    if isinstance(value, NESTS):
        return tuple([_shapes(item, arrays) for item in value])
    if value is None:
        return None
    arrays.append(value)
    return value.shape, value.dtype


class Replayed:
    """Wraps a function from arrays to arrays. They may be nested, None, or on the host.

    For each combination of shapes, the first call runs normally, which compiles the kernels and
    creates any lasting state. The second is recorded. From then on, calls are replays.
    """

    def __init__(self, function: Callable[..., Any], weights: Sequence[Array] = ()) -> None:
        self.function, self.weights = function, weights
        self.enabled, self.lock = True, threading.Lock()
        self.recordings: dict[Any, Any] = {}  # the least recently used comes first
        self.recorder = GraphRecorder() if current.gpu else None

    def __call__(self, *args: Any) -> Any:
        with self.lock:  # a recording has one set of inputs
            arrays: list[Array] = []
            recording = self._recording(_shapes(args, arrays), args) if self.enabled else None
            if not recording:
                return self.function(*map_leaves(to_device, args))
            for fixed, array in zip(recording.inputs, arrays, strict=True):
                fixed[...] = to_device(array) if self.recorder else array
            recording.graph.launch()
            return map_leaves(lambda output: output.copy(), recording.outputs)

    def _recording(self, key: Any, args: Any) -> Any:
        """None if these shapes are new, and False if they cannot be recorded."""
        seen = key in self.recordings
        recording = self.recordings.pop(key, None)
        if seen and recording is None:
            recording = self._record(args)
        self.recordings[key] = recording
        if len(self.recordings) > (MAX_GRAPHS if self.recorder else MAX_TAPES):
            del self.recordings[next(iter(self.recordings))]
        return recording

    def _record(self, args: Any) -> Any:
        if self.recorder:
            found = self.recorder.record(self.function, args)
            self.enabled = found is not None
            return found and _Recording(*found)
        inputs = map_leaves(np.ndarray.copy, args)
        seen = map_leaves(np.ndarray.view, inputs)
        tape = Tape(leaves(seen), self.weights)
        outputs = tape.record(self.function, seen)
        return outputs is not None and _Recording(tape, leaves(inputs), outputs)


def can_replay(parts: Sequence[Any], is_decoding: bool = False) -> bool:
    """A replay runs no Python, and would silently skip whatever else a reader's own layer does.

    So other classes than the library's are replayed only if they say `replayable = True`.
    """
    if not current.gpu:
        return is_decoding and current.replay and not is_debugging() and all(map(is_ours, parts))
    return current.replay and all(getattr(x, "replayable", False) or is_ours(x) for x in parts)


def frozen_values(parts: Sequence[Any]) -> list[Any]:
    """What a recording takes for granted. If any of it changes, a new one is needed."""
    values: list[Any] = [current.gpu, current.fuse, can_replay(parts)]
    for part in parts:
        attributes = getattr(part, "__dict__", {}).items()
        values += [x for x in attributes if isinstance(x[1], int | float) and x[0][0] != "_"]
        values += [
            id(part),
            getattr(type(part), "forward", None),
            getattr(getattr(part, "cell", None), "forward", None),
        ]
    return [*values, *map(id, getattr(parts[0], "params", ()))]


_kept: Any = weakref.WeakKeyDictionary()  # a model -> each use of it -> frozen values, and replays


def kept_replay(parts: Sequence[Any], use: Any, new_function: Callable[[], Any]) -> Replayed:
    """The recordings for one use of a model, `parts[0]`. They last for as long as they are true."""
    uses, frozen = _kept.setdefault(parts[0], {}), frozen_values(parts)
    if use not in uses or uses[use][0] != frozen:
        uses[use] = frozen, Replayed(new_function(), list(parts[0].params))
    return uses[use][1]
