"""The one switch that says whether a network is being trained or used.

Each thread has its own switch, so one thread can sample while another trains.
"""

import contextlib
import enum
from collections.abc import Iterator
from contextvars import ContextVar


class Mode(enum.Enum):
    TRAINING = "dropout is on, and layers keep a cache for the backward pass"
    EVALUATION = "dropout is off, but layers keep their cache: the book's train_flg=False"
    INFERENCE = "dropout is off, and layers keep nothing"


_mode = ContextVar[Mode | None]("mode", default=None)


def declared_mode() -> Mode | None:
    """The mode of the enclosing block. Outside any block it is None, which acts as TRAINING."""
    return _mode.get()


def is_training() -> bool:
    """Whether dropout and label smoothing are on."""
    return _mode.get() in (None, Mode.TRAINING)


def keeps_cache() -> bool:
    """Whether a backward pass may follow, so that a layer has to keep its cache."""
    return _mode.get() is not Mode.INFERENCE


@contextlib.contextmanager
def in_mode(mode: Mode) -> Iterator[None]:
    token = _mode.set(mode)
    try:
        yield
    finally:
        _mode.reset(token)


def inference() -> contextlib.AbstractContextManager[None]:
    """Inside `with inference():`, dropout is off and layers keep nothing for a backward pass."""
    return in_mode(Mode.INFERENCE)
