"""Training on independent examples (Trainer), and on one long text (RnnlmTrainer)."""

from pathlib import Path
from typing import Any

from scratchnn.backend import Array
from scratchnn.backend.processes import world
from scratchnn.backend.replay import assumptions
from scratchnn.errors import InputError, check_keywords
from scratchnn.layers.children import walk
from scratchnn.plots.figures import Curve, place_for, plot_curves
from scratchnn.runs.clock import Clock
from scratchnn.training.batches import ByLength, Examples, Windows
from scratchnn.training.data_checks import check_labels
from scratchnn.training.evaluation import mean_loss, perplexity
from scratchnn.training.loop import Run
from scratchnn.training.options import FitOptions, Record, Scores
from scratchnn.training.step import TrainingStep


class BaseTrainer(Record):
    """Holds what lasts from one call of `fit` to the next."""

    def __init__(self, model: Any, optimizer: Any) -> None:
        super().__init__()
        for name in ("params", "grads", "forward", "backward"):
            if not hasattr(model, name):
                raise InputError(f"{type(model).__name__} has no {name}, so it cannot be trained")
        self.model, self.optimizer = model, optimizer
        self.since_fit = Clock()
        self.forget_step()

    def __getstate__(self) -> dict[str, Any]:
        """For pickle and deepcopy. The step holds compiled code, and is made again when needed."""
        return vars(self) | {"_step": None, "_assumed": []}

    def forget_step(self) -> None:
        self._assumed: list[Any] = []

    def step_for(self, max_grad: float | None) -> TrainingStep:
        """Reuse the step and its CUDA graphs, unless the model or a setting has changed."""
        assumed = [
            max_grad,
            world.size,
            self.model,
            self.optimizer,
            *assumptions(walk(self.model)),
        ]
        if assumed != self._assumed:
            self._step, self._assumed = TrainingStep(self.model, self.optimizer, max_grad), assumed
        return self._step

    def describe(self, loss: float) -> str:
        return f"loss {loss:.4f}"

    def _run(self, *arguments: Any) -> None:
        try:
            Run(self, *arguments).fit()
        finally:
            self.since_fit = Clock()

    def valid_curve(self, name: str) -> Curve:
        epochs = [epoch for epoch in self.history if name in epoch.valid]
        return [epoch.position for epoch in epochs], [epoch.valid[name] for epoch in epochs]

    def _plot(
        self, measure: str, values: list[float], ylim: Any, path: str | Path | None
    ) -> Path | None:
        panels: dict[str, dict[str, Curve]] = {measure: {"training": (self.loss_positions, values)}}
        for name in self.history[-1].valid if self.history else ():
            if name != "loss" or measure == "loss":  # the perplexity shows the same
                panels.setdefault(name, {})["validation"] = self.valid_curve(name)
        target = place_for(path, measure)
        if world.rank == 0:
            plot_curves(target, panels, ylim)
        return target


class Trainer(BaseTrainer):
    """Trains anything that has `params`, `grads`, `forward(x, t)` and `backward()`."""

    def fit(
        self,
        x: Array,
        t: Array,
        max_epoch: int = 10,
        batch_size: int = 32,
        max_grad: float | None = None,
        eval_interval: int | None = 20,
        *,
        batch_tokens: int | None = None,
        **options: Any,
    ) -> None:
        """`batch_tokens` batches by length, in place of `batch_size`. See `FitOptions` too."""
        check_keywords("fit", options, FitOptions, self.fit)
        kind, size = (Examples, batch_size) if batch_tokens is None else (ByLength, batch_tokens)

        def valid_loss(x: Array, t: Array) -> Scores:
            return {"loss": mean_loss(self.model, kind(x, t, size, shuffle=False))}

        settings = FitOptions(max_epoch, max_grad, eval_interval, **options)
        check_labels(self.model, t)
        if settings.valid:
            check_labels(self.model, settings.valid[1], "validation")
        self._run(kind(x, t, size), settings, valid_loss)

    def plot(
        self, ylim: tuple[float, float] | None = None, *, path: str | Path | None = None
    ) -> Path | None:
        """Write the learning curves to `path`, or a new loss.png. A notebook shows them."""
        return self._plot("loss", self.loss_list, ylim, path)


class RnnlmTrainer(BaseTrainer):
    """Truncated backpropagation through time: the state is carried on, but the gradient is not."""

    _position = (
        0  # how far the rows have been read, so that the next call of fit goes on from there
    )
    _is_text = True  # False for a series of real numbers, which has no perplexity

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
        check_keywords("fit", options, FitOptions, self.fit)

        def valid_loss(xs: Array, ts: Array) -> Scores:
            windows = Windows(xs, ts, min(batch_size, len(xs)), time_size)
            loss = mean_loss(self.model, windows.once())
            return {"loss": loss} | ({"perplexity": perplexity(loss)} if self._is_text else {})

        batches = Windows(xs, ts, batch_size, time_size, self._position)
        self._is_text = batches.t.dtype.kind != "f"
        settings = FitOptions(max_epoch, max_grad, eval_interval, **options)
        try:
            self._run(batches, settings, valid_loss)
        finally:
            self._position = batches.position

    def describe(self, loss: float) -> str:
        return super().describe(loss) + (
            f" | perplexity {perplexity(loss):.2f}" if self._is_text else ""
        )

    @property
    def ppl_list(self) -> list[float]:
        return [perplexity(loss) for loss in self.loss_list]

    def plot(
        self, ylim: tuple[float, float] | None = None, *, path: str | Path | None = None
    ) -> Path | None:
        """Write the learning curves to `path`, or a new perplexity.png. A notebook shows them."""
        if not self._is_text:
            return self._plot("loss", self.loss_list, ylim, path)
        return self._plot("perplexity", self.ppl_list, ylim, path)
