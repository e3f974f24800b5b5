"""A tape records the back end's calls in one decoding step, as a CUDA graph does on a GPU.

With a batch of one, the layers' Python takes longer than their arithmetic. A tape repeats only the
arithmetic, on the same memory. It is discarded if the step uses an array that is not an input, a
weight or the result of a recorded call, because a replay would not update that array.
"""

import contextlib
from collections.abc import Callable, Sequence
from contextvars import ContextVar, copy_context
from typing import Any

import numpy as np

from scratchnn.backend.nested import leaves, map_leaves

MAX_BYTES = 8 << 20  # a larger step would gain nothing, and its tape would hold on to the memory

_tape: ContextVar[Tape | None] = ContextVar("tape", default=None)
current_tape = _tape.get


def _owner(array: np.ndarray) -> Any:
    return array.base if isinstance(array.base, np.ndarray) else array


class Tape:
    def __init__(self, inputs: list[np.ndarray], weights: Sequence[np.ndarray]) -> None:
        self.calls: list[Callable[[], None]] = []
        self.known = {id(_owner(x)) for x in weights}
        self.arrays: list[np.ndarray] = []  # kept alive, since the calls hold only addresses
        self.is_whole, self.size = True, 0
        self.note(lambda: None, [], inputs)

    def note(self, call: Callable[[], None], used: list[Any], made: list[np.ndarray]) -> None:
        self.is_whole &= self.knows(used)
        self.calls.append(call)
        self.arrays += used + made
        for array in made:
            self.known.add(id(_owner(array)))
            self.size += array.nbytes
            array.flags.writeable = False  # so that no change can be made that is not on the tape

    def knows(self, values: list[Any]) -> bool:
        return all(id(_owner(x)) in self.known for x in values if isinstance(x, np.ndarray))

    def record(self, function: Callable[..., Any], args: Any) -> Any:
        """Run the function and return its result, or None if a replay would not be right."""
        token = _tape.set(self)
        try:
            result = function(*args)
        except ValueError:  # it wrote to an array
            return None
        finally:
            _tape.reset(token)
        are_arrays = all(isinstance(x, np.ndarray) for x in leaves(result))
        is_good = self.is_whole and are_arrays and self.knows(leaves(result))
        return result if is_good and self.size <= MAX_BYTES else None

    def launch(self) -> None:
        for call in self.calls:
            call()


def by_numpy(function: Callable[..., Any], *args: Any) -> Any:
    """Call a function whose result depends on its arguments alone. A tape will call it again."""
    tape = current_tape()
    if tape is None:
        return function(*args)
    context = copy_context()  # it holds the mode, which the later calls need too
    context.run(_tape.set, None)
    result = context.run(function, *args)
    if not all(type(x) is np.ndarray for x in leaves(result)):
        tape.is_whole = False
        return result
    outs = leaves(kept := map_leaves(np.ndarray.copy, result))

    def call_again() -> None:
        for out, new in zip(outs, leaves(context.run(function, *args)), strict=True):
            out[...] = new

    views = map_leaves(np.ndarray.view, kept)
    tape.note(call_again, leaves(args), leaves(views))
    return views


def taped(function: Callable[..., Any], *args: Any) -> Any:
    """Call a function. If it does work that a tape cannot see, the tape repeats the whole call."""
    tape = current_tape()
    if tape is None or not tape.is_whole:
        return function(*args)
    calls_before = len(tape.calls)
    with contextlib.suppress(ValueError):  # it wrote to an array
        result = function(*args)
        if tape.is_whole and tape.knows(leaves(result)):
            return result
    tape.calls, tape.is_whole = tape.calls[:calls_before], True
    return by_numpy(function, *args)
