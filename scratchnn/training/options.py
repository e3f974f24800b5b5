"""What `fit` is asked to do, and what it keeps count of while it does it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from scratchnn.backend import Array
from scratchnn.training.schedules import Schedule

type Scores = Mapping[str, float]


@dataclass
class Epoch:
    number: int  # counted from 1, over all calls of fit
    position: float  # equal to number, or less if the time ran out during the epoch
    loss: float  # the mean over the training batches
    seconds: float  # since this call of fit began
    valid: Scores = field(default_factory=dict)
    is_best: bool = False


@dataclass
class FitOptions:
    """The arguments of `fit`, other than the data and the batches' shape."""

    max_epoch: int
    max_grad: float | None
    eval_interval: int | None
    valid: tuple[Array, Array] | None = None  # held-out data, whose loss is measured every epoch
    validate: Callable[[], Scores] | None = None  # further scores, by name
    monitor: str = "loss"  # the score that chooses the best epoch, whose weights fit ends with
    lower_is_better: bool | None = None  # needed if the monitor's name does not say
    patience: int | None = None  # stop after this many epochs with no new best
    schedule: Schedule | None = None
    minutes: float | None = None  # train for this long, whatever max_epoch says
    callbacks: Sequence[Callable[[Epoch], bool | None]] = ()  # after each epoch; True stops
    verbose: bool = True
    checkpoint: str | Path | None = None  # a file to keep the run in, and to go on from
    checkpoint_seconds: float = 60
    on_checkpoint: Callable[[], None] | None = None  # called after each one in mid-run


@dataclass
class Tally:
    """How far one call of `fit` has come."""

    first_lr: float | None = None  # callbacks may change the rate as the run goes
    epochs: int = 0
    seconds: float = 0.0
    finished: bool = False
    # Sums of loss × targets, and of targets. The recent steps are not yet in the epoch's sums.
    epoch_loss: float = 0.0
    epoch_targets: float = 0.0
    recent_loss: Any = 0.0  # this stays on the device, because reading it would wait for a GPU
    recent_targets: float = 0.0
    recent_steps: int = 0

    def saved(self) -> tuple[Any, list[Array]]:
        """Return the numbers and the arrays that a checkpoint has to hold."""
        return vars(self) | {"recent_loss": float(self.recent_loss)}, []

    def restore(self, numbers: Any, arrays: list[Array]) -> None:
        vars(self).update(numbers)


class Record:
    """What has happened, over all calls of `fit`."""

    def __init__(self) -> None:
        self.current_epoch = 0
        self.history: list[Epoch] = []
        self.loss_list: list[float] = []  # the mean training loss, every eval_interval steps
        self.loss_positions: list[float] = []  # in epochs
        self.finished_checkpoint: Path | None = None  # a further fit replaces it, as a new run

    def saved(self) -> tuple[Any, list[Array]]:
        """Return the numbers and the arrays that a checkpoint has to hold."""
        return [list(map(asdict, self.history)), self.loss_list, self.loss_positions], []

    def restore(self, numbers: Any, arrays: list[Array]) -> None:
        history, self.loss_list, self.loss_positions = numbers
        self.history, self.current_epoch = [Epoch(**epoch) for epoch in history], len(history)
