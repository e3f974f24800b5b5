"""The CPU's kind of graph: the back end's calls in one decoding step, to be made again.

With a batch of one, the layers' Python takes longer than their arithmetic. A tape repeats only the
arithmetic, on the same memory. It is thrown away if any array came from somewhere else.
"""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from scratchnn.backend.nested import leaves

MAX_BYTES = 8 << 20  # a larger step would gain nothing, and its tape would hold on to the memory

_tape: ContextVar[Tape | None] = ContextVar("tape", default=None)
current_tape = _tape.get


def _owner(array: np.ndarray) -> Any:
    return array.base if isinstance(array.base, np.ndarray) else array


class Tape:
    def __init__(self, inputs: list[np.ndarray], weights: Sequence[np.ndarray]) -> None:
        self.calls: list[Callable[[], None]] = []
        self.known = {id(_owner(x)) for x in weights}
        self.arrays: list[np.ndarray] = []  # the calls know them only by their addresses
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
        """The function's result, or None if the tape could not give it again."""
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
    token = _tape.set(None)
    try:
        result = function(*args)
    finally:
        _tape.reset(token)
    if type(result) is not np.ndarray:
        tape.is_whole = False
        return result
    out = result.copy()
    seen = out.view()
    tape.note(lambda: np.copyto(out, function(*args)), leaves(args), [seen])
    return seen
