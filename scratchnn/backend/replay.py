"""Recording a function's work once, and replaying it with none of its Python.

On a GPU the recording is a CUDA graph (gpu/graphs.py), and on the CPU a tape (tape.py). Either one
repeats the same work on the same addresses. So whatever changes between calls has to be an
argument, or live in memory that stays in place.
"""

import enum
import functools
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from scratchnn.backend.compilable import is_compiled
from scratchnn.backend.device import Array, current, to_device
from scratchnn.backend.fusion import is_debugging
from scratchnn.backend.gpu.graphs import GraphRecorder
from scratchnn.backend.nested import NESTS, NUMBERS, map_arrays
from scratchnn.backend.tape import Tape
from scratchnn.errors import InputError

MAX_GRAPHS = 1024  # Tatoeba's sentences, batched by length, come in about 400 shapes
MAX_TAPES = 16


class _Status(enum.Enum):
    NEW = "these shapes have not been seen"
    SEEN_ONCE = "the next call with these shapes will be recorded"
    FAILED = "recording was tried, and did not work"


class _Recording(NamedTuple):
    graph: Any
    inputs: list[Array]
    outputs: Any


def _shapes(value: Any, arrays: list[Array]) -> Any:
    """Describe a nested value by its arrays' shapes and its numbers, and list the arrays."""
    if isinstance(value, NESTS):
        return tuple([item if item is None else _shapes(item, arrays) for item in value])
    if isinstance(value, NUMBERS) or value is None:
        return value
    if not hasattr(value, "shape"):
        raise InputError(
            f"a state holds a {type(value).__name__}, but that of a layer with `compiled = True` "
            "may hold only arrays, numbers, tuples and lists"
        )
    arrays.append(value)
    return value.shape, value.dtype


def _arrays_in(value: Any) -> list[Array]:
    _shapes(value, arrays := list[Array]())
    return arrays


class Replayed(threading.local):
    """Wraps `function(state, *inputs) -> (result, state)`. Its arrays may be nested, or None.

    For each combination of shapes, the first call runs normally, which compiles the kernels. The
    second call is recorded, and later calls are replays. A state that grows, such as a KV cache,
    will not come again, so such a call is never recorded.

    Each thread has recordings of its own, because a recording has only one set of input arrays.
    """

    def __init__(self, function: Callable[..., Any], weights: Sequence[Array] = ()) -> None:
        self.function, self.weights, self.enabled = function, weights, True
        self.recordings: dict[Any, Any] = {}  # the least recently used comes first
        self.recorder = GraphRecorder() if current.gpu else None

    def __call__(self, *args: Any) -> Any:
        arrays: list[Array] = []
        key = _shapes(args, arrays)
        recording = self.recordings.pop(key, _Status.NEW) if self.enabled else _Status.FAILED
        if recording is _Status.SEEN_ONCE:
            recording = self._record(args) or _Status.FAILED
        if isinstance(recording, _Recording):
            self.recordings[key] = recording
            for fixed, array in zip(recording.inputs, arrays, strict=True):
                fixed[...] = to_device(array) if self.recorder else array
            recording.graph.launch()
            return map_arrays(lambda output: output.copy(), recording.outputs)

        result, state = self.function(*map_arrays(to_device, args))
        if args[0] is None or _shapes(state, []) == key[0]:
            self.recordings[key] = _Status.SEEN_ONCE if recording is _Status.NEW else recording
            if len(self.recordings) > (MAX_GRAPHS if self.recorder else MAX_TAPES):
                del self.recordings[next(iter(self.recordings))]
        return result, state

    def _record(self, args: Any) -> _Recording | None:
        if self.recorder:
            found = self.recorder.record(self.function, args)
            if found is None:
                self.enabled = False
                return None
            graph, inputs, outputs = found
            return _Recording(graph, _arrays_in(inputs), outputs)
        inputs = map_arrays(np.ndarray.copy, args)
        views = map_arrays(np.ndarray.view, inputs)  # the tape makes these read-only
        tape = Tape(_arrays_in(views), self.weights)
        outputs = tape.record(self.function, views)
        return None if outputs is None else _Recording(tape, _arrays_in(inputs), outputs)


def can_replay(parts: Sequence[Any], is_decoding: bool = False) -> bool:
    """Whether every part says `compiled = True`. On the CPU, only decoding gains by a replay."""
    is_useful = current.gpu or (is_decoding and not is_debugging())
    return current.replay and is_useful and all(map(is_compiled, parts))


def assumptions(parts: Sequence[Any]) -> list[Any]:
    """What a recording takes for granted. If any of it changes, a new recording is needed."""
    values: list[Any] = [current.gpu, current.fuse]
    for part in parts if can_replay(parts, is_decoding=True) else ():
        values += [item for item in vars(part).items() if isinstance(item[1], NUMBERS)]
        values += [id(part), *part.current_code()]
    return [*values, *map(id, parts[0].params)]


_kept: Any = weakref.WeakKeyDictionary()  # for each model and function: assumptions and recordings


def kept_replay(parts: Sequence[Any], function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the recordings of `function(model, state, *inputs)`, where the model is `parts[0]`.

    They are discarded when the model's layers, weights or settings are replaced.
    """
    uses, assumed = _kept.setdefault(parts[0], {}), assumptions(parts)
    if function not in uses or uses[function][0] != assumed:
        model = weakref.ref(parts[0])  # a strong reference would keep the model alive for ever
        replay = Replayed(lambda *args: function(model(), *args), list(parts[0].params))
        uses[function] = assumed, replay
    return functools.partial(_call_with_model_alive, parts[0], uses[function][1])


def _call_with_model_alive(model: Any, replay: Replayed, *args: Any) -> Any:
    return replay(*args)
