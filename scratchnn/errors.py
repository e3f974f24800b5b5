"""The errors that a user can put right. The scripts show these as one message."""

import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
lazy import difflib


class InputError(ValueError):
    """An array, file, question or option that cannot be used."""


class DeviceError(RuntimeError):
    """The GPU, or MPI, was asked for and does not work."""


class DivergedError(ArithmeticError):
    """Training has produced a loss that is not a finite number."""


class Interrupted(KeyboardInterrupt):
    """Training was stopped by a signal, and has written its checkpoint."""

    def __init__(self, signal_number: int, checkpoint: Path) -> None:
        super().__init__(signal_number, checkpoint)
        self.signal_number, self.checkpoint = signal_number, checkpoint


def check_keywords(caller: str, given: Iterable[str], *takers: Callable[..., Any]) -> None:
    """Report a keyword that none of `takers` has, in the name of the function that was called."""
    for name in given:
        known = [
            parameter.name
            for taker in takers
            for parameter in inspect.signature(taker).parameters.values()
            if parameter.default is not parameter.empty
        ]
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"it has {', '.join(known)}"
            raise TypeError(f"{caller}() has no keyword {name!r}: {hint}")
