"""The training loop, for independent examples (Trainer) and for one long text (RnnlmTrainer)."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scratchnn.backend import Array
from scratchnn.backend.processes import world
from scratchnn.errors import DivergedError, InputError
from scratchnn.training import parallel
from scratchnn.training.batches import Batches, Examples, Windows
from scratchnn.training.evaluation import eval_loss, mean_loss, perplexity
from scratchnn.training.plots import Curve, plot_curves, unused_path
from scratchnn.training.progress import Progress, format_scores, notify
from scratchnn.training.schedules import Schedule
from scratchnn.training.step import TrainingStep, frozen_values
from scratchnn.training.validation import BestWeights

Scores = Mapping[str, float]


@dataclass
class Epoch:
    number: int  # from 1, over all calls of fit
    position: float  # the same, but less if time ran out part of the way through
    loss: float  # on the training batches
    seconds: float  # since this call of fit began
    valid: Scores = field(default_factory=dict)
    is_best: bool = False


@dataclass
class FitOptions:
    """The keyword arguments of `fit`."""

    valid: tuple[Array, Array] | None = None  # held-out data, whose loss is measured every epoch
    validate: Callable[[], Scores] | None = None  # further scores, by name
    monitor: str = "loss"  # the score that chooses the best epoch, whose weights fit ends with
    patience: int | None = None  # stop after this many epochs with no new best
    schedule: Schedule | None = None
    minutes: float | None = None  # train for this long, whatever max_epoch says
    callbacks: Sequence[Callable[[Epoch], bool | None]] = ()  # after each epoch; True stops
    verbose: bool = True


class _Loop:
    def __init__(self, model: Any, optimizer: Any) -> None:
        self.model, self.optimizer = model, optimizer
        self.current_epoch = 0
        self.history: list[Epoch] = []
        self.loss_list: list[float] = []  # the mean training loss, every eval_interval steps
        self._loss_positions: list[float] = []  # in epochs
        self._frozen: list[Any] = []

    def _fit(
        self,
        batches: Batches,
        max_epoch: int,
        max_grad: float | None,
        eval_interval: int | None,
        options: FitOptions,
        valid_loss: Callable[..., Scores],
    ) -> None:
        if options.patience is not None and not (options.valid or options.validate):
            raise InputError("patience needs scores to watch: pass valid or validate too")
        parallel.start_alike(self.model.params)
        best = BestWeights(self.model.params, options.monitor)
        progress = Progress(options.verbose and world.rank == 0)

        def share_done(epochs: float) -> float:
            if options.minutes is None:
                return epochs / max_epoch
            return world.broadcast(min(1.0, progress.seconds / (60 * options.minutes)))

        try:
            for count in range(max_epoch) if options.minutes is None else itertools.count():
                self._renew_step(max_grad)
                epoch = self._epoch(batches, count, share_done, eval_interval, options, progress)

                scores = {**(valid_loss(*options.valid) if options.valid else {})}
                scores.update(options.validate() if options.validate else {})
                epoch.valid = world.broadcast({name: float(v) for name, v in scores.items()})
                _check_finite(epoch.valid.get("loss", 0), epoch.number)
                epoch.is_best = bool(scores) and best.consider(epoch.valid)
                self.history.append(epoch)

                done = share_done(count + 1)
                text = f"epoch {epoch.number} | loss {epoch.loss:.4f}"
                progress.line(
                    done, text + (f" | valid {format_scores(epoch.valid)}" if scores else "")
                )
                replies = [callback(epoch) for callback in options.callbacks]
                if world.any(True in replies) or done >= 1:
                    break
                if options.patience is not None and best.epochs_since >= max(options.patience, 1):
                    progress.line(
                        1, f"stopping: no better {best.monitor} in {best.epochs_since} epochs"
                    )
                    break
        except DivergedError:
            best.restore()
            raise
        finally:
            progress.close()
        best.restore()

    def _renew_step(self, max_grad: float | None) -> None:
        """Keep the step, and the graphs it has recorded, for as long as they are still true."""
        frozen = frozen_values(self.model, self.optimizer, max_grad)
        if frozen != self._frozen:
            self._step, self._frozen = TrainingStep(self.model, self.optimizer, max_grad), frozen

    def _epoch(
        self,
        batches: Batches,
        count: int,
        share_done: Callable[[float], float],
        eval_interval: int | None,
        options: FitOptions,
        progress: Progress,
    ) -> Epoch:
        number, size = self.current_epoch + 1, len(batches)
        total, recent, recent_steps = 0.0, 0.0, 0
        for index, (x, t) in enumerate(batches):
            done = share_done(count + (index + 0.5) / size)
            if options.schedule is None:
                loss = self._step(x, t)
            else:
                lr = self.optimizer.lr
                self.optimizer.lr = lr * options.schedule(done)
                try:
                    loss = self._step(x, t)
                finally:
                    self.optimizer.lr = lr

            # Reading the loss makes the host wait for a GPU, so it is summed there until needed.
            recent, recent_steps = recent + loss, recent_steps + 1
            if index % (eval_interval or size) == 0 or index + 1 == size or done >= 1:
                mean = _check_finite(float(recent) / recent_steps, number)
                total, recent, recent_steps = total + mean * recent_steps, 0.0, 0
                self.loss_list.append(mean)
                self._loss_positions.append(number - 1 + (index + 1) / size)
                progress.update(done, f"epoch {number} | step {index + 1}/{size} | loss {mean:.4f}")
            if done >= 1:
                break
        self.current_epoch = number
        return Epoch(number, self._loss_positions[-1], total / (index + 1), progress.seconds)

    def valid_curve(self, name: str) -> Curve:
        epochs = [epoch for epoch in self.history if name in epoch.valid]
        return [epoch.position for epoch in epochs], [epoch.valid[name] for epoch in epochs]

    def _plot(self, measure: str, values: list[float], ylim: Any, path: str | Path | None) -> Path:
        panels: dict[str, dict[str, Curve]] = {
            measure: {"training": (self._loss_positions, values)}
        }
        for name in self.history[-1].valid if self.history else ():
            panels.setdefault(name, {})["validation"] = self.valid_curve(name)
        target = unused_path(measure, ".png") if path is None else Path(path)
        if world.rank == 0:
            plot_curves(target, panels, ylim)
            if path is None:
                notify(f"plot written to {target}")
        return target


def _check_finite(loss: float, epoch: int) -> float:
    if not math.isfinite(loss):
        raise DivergedError(
            f"the loss became {loss} in epoch {epoch}: lower the learning rate or clip gradients"
        )
    return loss


class Trainer(_Loop):
    """Trains anything that has `params`, `grads`, `forward(x, t)` and `backward()`."""

    def fit(
        self,
        x: Array,
        t: Array,
        max_epoch: int = 10,
        batch_size: int = 32,
        max_grad: float | None = None,
        eval_interval: int | None = 20,
        **options: Any,
    ) -> None:
        """`options` are the fields of `FitOptions`."""

        def valid_loss(x: Array, t: Array) -> Scores:
            return {"loss": eval_loss(self.model, x, t, batch_size)}

        batches = Examples(x, t, batch_size)
        self._fit(batches, max_epoch, max_grad, eval_interval, FitOptions(**options), valid_loss)

    def plot(
        self, ylim: tuple[float, float] | None = None, *, path: str | Path | None = None
    ) -> Path:
        """Write the learning curves to `path`, or to a new loss.png."""
        return self._plot("loss", self.loss_list, ylim, path)


class RnnlmTrainer(_Loop):
    """Truncated backpropagation through time: the state flows on, the gradient stops each batch."""

    _position = 0  # how far the readers have got, so that the next call of fit goes on from there

    def fit(
        self,
        xs: Array,
        ts: Array,
        max_epoch: int = 10,
        batch_size: int = 20,
        time_size: int = 35,
        max_grad: float | None = None,
        eval_interval: int | None = 20,
        **options: Any,
    ) -> None:
        """`xs` is a corpus, and `ts` the same one token on. `options` are as for Trainer."""

        def valid_loss(xs: Array, ts: Array) -> Scores:
            loss = mean_loss(
                self.model, Windows(xs, ts, min(batch_size, len(xs)), time_size).once()
            )
            return {"loss": loss, "perplexity": perplexity(loss)}

        batches = Windows(xs, ts, batch_size, time_size, self._position)
        try:
            self._fit(
                batches, max_epoch, max_grad, eval_interval, FitOptions(**options), valid_loss
            )
        finally:
            self._position = batches.position

    @property
    def ppl_list(self) -> list[float]:
        return [perplexity(loss) for loss in self.loss_list]

    def plot(
        self, ylim: tuple[float, float] | None = None, *, path: str | Path | None = None
    ) -> Path:
        """Write the learning curves to `path`, or to a new perplexity.png."""
        return self._plot("perplexity", self.ppl_list, ylim, path)
