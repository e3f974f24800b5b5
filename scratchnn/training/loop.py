"""One call of `fit`. It runs the steps and epochs, validates, and decides when to stop."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from scratchnn.backend import Array, to_cpu
from scratchnn.backend.processes import world
from scratchnn.errors import DivergedError, InputError, Interrupted
from scratchnn.layers.freezing import trainable
from scratchnn.layers.lora import changing_weights
from scratchnn.layers.tied import distinct
from scratchnn.models.base import Model, count_targets
from scratchnn.notices import notify
from scratchnn.runs import parallel
from scratchnn.runs.checkpoint import Checkpoint
from scratchnn.runs.interrupts import deferred_signals
from scratchnn.runs.progress import Progress, format_scores
from scratchnn.storage.tensor_file import checksum
from scratchnn.training.batches import Batches
from scratchnn.training.data_checks import check_data
from scratchnn.training.optimizers import Optimizer
from scratchnn.training.options import Epoch, FitOptions, Scores, Tally
from scratchnn.training.step import TrainingStep, finite
from scratchnn.training.validation import BestWeights, overfitting_notice
from scratchnn.upgrades.checkpoints import upgrade_checkpoint


class Run:
    def __init__(
        self,
        trainer: Any,
        batches: Batches,
        options: FitOptions,
        valid_loss: Callable[[Array, Array], Scores],
    ) -> None:
        if options.patience is not None and not (options.valid or options.validate):
            raise InputError("patience needs scores to watch: pass valid or validate too")
        check_data(trainer.model, batches.x, batches.t)
        if options.valid:
            check_data(trainer.model, *options.valid, "validation")
        if not trainable(trainer.model.params, trainer.model.grads)[0]:
            raise InputError("the model has no weights to train: it has none, or all are frozen")
        if isinstance(trainer.model, Model):
            trainer.model.adapt_to(batches.x, batches.t)
        self.trainer, self.batches, self.options = trainer, batches, options
        self.valid_loss, lr = valid_loss, getattr(trainer.optimizer, "lr", None)
        self.tally = Tally(lr, finished=options.minutes is None and options.max_epoch < 1)
        weights = changing_weights(trainer.model)
        self.best = BestWeights(weights, options.monitor, options.lower_is_better)
        parallel.start_alike(weights)
        self.checkpoint = self._new_checkpoint(options.checkpoint) if options.checkpoint else None
        path = self.checkpoint and self.checkpoint.path
        resumes = world.broadcast(path and path != trainer.finished_checkpoint and path.exists())
        if self.checkpoint and resumes:
            self._resume(self.checkpoint)
        trainer.finished_checkpoint = None
        self.progress = Progress(options.verbose and world.rank == 0, self.tally.seconds)
        if resumes:
            state = "has finished already" if self.tally.finished else "goes on"
            self.progress.line(1, f"the run in {path} {state}")

    def fit(self) -> None:
        try:
            with deferred_signals(self.checkpoint is not None) as self.signals:
                while not self.tally.finished:
                    self._finish_epoch(self._epoch())
                self._save_if_due(at_end=True)
        except DivergedError:
            self.best.put_back()
            raise
        finally:
            self.progress.close()
        if self.progress.verbose and (warning := overfitting_notice(self.trainer.history)):
            notify(warning)
        self.best.put_back()
        self.trainer.finished_checkpoint = self.checkpoint.path if self.checkpoint else None

    def _fraction_done(self, epochs: float) -> float:
        if self.options.minutes is None:
            return epochs / self.options.max_epoch
        return world.broadcast(min(1.0, self.progress.seconds / (60 * self.options.minutes)))

    def _epoch(self) -> Epoch:
        trainer, tally, size = self.trainer, self.tally, len(self.batches)
        number, step = trainer.current_epoch + 1, trainer.step_for(self.options.max_grad)
        steps, interval = self.batches.index, min(self.options.eval_interval or size, size)
        for x, t in self.batches:
            steps, targets = self.batches.index, count_targets(trainer.model, t)
            done = self._fraction_done(tally.epochs + (steps - 0.5) / size)
            tally.recent_loss = tally.recent_loss + self._scheduled_step(step, x, t, done) * targets
            tally.recent_targets += targets
            tally.recent_steps += 1

            if steps % interval == 0 or steps == size or done >= 1:
                mean = finite(float(tally.recent_loss) / max(tally.recent_targets, 1))
                # The mean of an epoch's last few steps would only be noise in the curve.
                if 2 * tally.recent_steps >= interval or not trainer.loss_list:
                    trainer.loss_list.append(mean)
                    trainer.loss_positions.append(number - 1 + steps / size)
                tally.epoch_loss += mean * tally.recent_targets
                tally.epoch_targets += tally.recent_targets
                tally.recent_loss, tally.recent_targets, tally.recent_steps = 0.0, 0, 0
                text = f"epoch {number} | step {steps}/{size} | {trainer.describe(mean)}"
                self.progress.update(done, text)
            if done >= 1:
                break
            self._save_if_due()

        loss = tally.epoch_loss / max(tally.epoch_targets, 1)
        tally.epoch_loss = tally.epoch_targets = 0.0
        trainer.current_epoch, tally.epochs = number, tally.epochs + 1
        return Epoch(number, number - 1 + steps / size, loss, self.progress.seconds)

    def _scheduled_step(
        self, step: TrainingStep, x: np.ndarray, t: np.ndarray, done: float
    ) -> Array:
        if self.options.schedule is None:
            return step(x, t)
        optimizer = self.trainer.optimizer
        lr = optimizer.lr
        optimizer.lr = lr * self.options.schedule(done)
        try:
            return step(x, t)
        finally:
            optimizer.lr = lr

    def _finish_epoch(self, epoch: Epoch) -> None:
        options, best = self.options, self.best
        scores = {**(self.valid_loss(*options.valid) if options.valid else {})}
        scores.update(options.validate() if options.validate else {})
        epoch.valid = world.broadcast({name: float(value) for name, value in scores.items()})
        finite(epoch.valid.get("loss", 0))
        epoch.is_best = bool(scores) and best.consider(epoch.valid)
        self.trainer.history.append(epoch)

        done = self._fraction_done(self.tally.epochs)
        text = f"epoch {epoch.number} | {self.trainer.describe(epoch.loss)}"
        self.progress.line(
            done, text + (f" | valid {format_scores(epoch.valid)}" if scores else "")
        )
        replies = [callback(epoch) for callback in options.callbacks]
        if world.any(True in replies) or done >= 1:
            self.tally.finished = True
        elif options.patience is not None and best.epochs_since >= max(options.patience, 1):
            self.progress.line(
                1, f"stopping: no better {best.monitor} in {best.epochs_since} epochs"
            )
            self.tally.finished = True

    def _new_checkpoint(self, path: Any) -> Checkpoint:
        model, optimizer, options = self.trainer.model, self.trainer.optimizer, self.options
        if not isinstance(optimizer, Optimizer):
            raise InputError("a checkpoint can hold only the library's own optimizers")
        optimizer.adopt(distinct(trainable(model.params, model.grads)[0]))
        data = [self.batches.x, self.batches.t, *map(to_cpu, options.valid or ())]
        setup = {
            "data": checksum("", {str(k): array for k, array in enumerate(data)}),
            "model": type(model).__name__,
            "optimizer": type(optimizer).__name__,
            "batch size": self.batches.batch_size,
            "batches in an epoch": len(self.batches),
            "number of processes": world.size,
        } | {
            name: getattr(options, name) for name in ("max_epoch", "minutes", "max_grad", "monitor")
        }
        parts: Any = {"optimizer": optimizer, "batches": self.batches, "best": self.best}
        return Checkpoint(path, model, parts | {"tally": self.tally, "record": self.trainer}, setup)

    def _resume(self, checkpoint: Checkpoint) -> None:
        model, optimizer = self.trainer.model, self.trainer.optimizer
        targets = count_targets(model, self.batches.t) / len(self.batches)
        upgrade = functools.partial(
            upgrade_checkpoint, model=model, optimizer=optimizer, targets_per_step=targets
        )
        checkpoint.restore(optimizer.lr, upgrade)
        self.trainer.forget_step()

    def _save_if_due(self, at_end: bool = False) -> None:
        if self.checkpoint is None:
            return
        is_due = self.progress.seconds - self.tally.seconds >= self.options.checkpoint_seconds
        news = world.gather((is_due, self.signals[:1]))  # all ranks have to decide alike
        signals = [number for _, numbers in news for number in numbers]
        if at_end or signals or news[0][0]:
            finite(float(self.tally.recent_loss))
            self.tally.seconds = self.progress.seconds
            self.checkpoint.save()
            if self.options.on_checkpoint and not at_end:
                self.options.on_checkpoint()
        if signals:
            world.gather(None)  # the first rank to end ends them all, so wait for the writing
            raise Interrupted(signals[0], self.checkpoint.path)
