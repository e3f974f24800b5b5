"""The one table and the one plot that each chapter's compare.py writes."""

from scratchnn.cli.run_folder import RunFolder
from scratchnn.notices import notify
from scratchnn.plots.figures import Curve, plot_curves
from scratchnn.training.trainer import BaseTrainer


class Comparison:
    def __init__(self, run: RunFolder, measure: str, headings: list[str]) -> None:
        """`measure` is the validation score to plot."""
        self.run, self.measure = run, measure
        self.rows = [["Variant", "Parameters", "Seconds", *headings]]
        self.curves: dict[str, Curve] = {}

    def table(self) -> str:
        header, *rows = [f"| {' | '.join(row)} |" for row in self.rows]
        return "\n".join([header, "|---" * len(self.rows[0]) + "|", *rows])

    def add(self, name: str, trainer: BaseTrainer, scores: list[str]) -> None:
        size, seconds = trainer.model.count_params(), trainer.history[-1].seconds
        self.rows.append([name, f"{size:,}", f"{seconds:.1f}", *scores])
        self.curves[name] = trainer.valid_curve(self.measure)
        self.run.save_text("compare.md", self.table())

    def finish(self, ylim: tuple[float, float] | None = None) -> None:
        print(self.table())
        if self.run.writes:
            panels = {f"validation {self.measure}": self.curves}
            plot_curves(self.run.path / "compare.png", panels, ylim)
        notify(f"the table and the plot are in {self.run.path}")
