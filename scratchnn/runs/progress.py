"""Progress: a bar on a terminal or in a notebook, plain lines anywhere else."""

import sys
import time
from collections.abc import Mapping
from typing import Any

lazy from tqdm import tqdm

from scratchnn.notices import in_a_notebook, notify
from scratchnn.runs.clock import Clock

LINE_INTERVAL = 15  # seconds between plain lines within an epoch


def format_scores(scores: Mapping[str, float]) -> str:
    def shown(name: str, value: float) -> str:
        if isinstance(value, int):
            return f"{value:,}"
        if not name.endswith(("match", "accuracy")):
            return f"{value:.5g}"
        return f"{min(value, 0.9999) if value < 1 else value:.2%}"  # 100.00% means no mistake

    return " | ".join(f"{name.replace('_', ' ')} {shown(name, v)}" for name, v in scores.items())


class Progress:
    def __init__(self, verbose: bool, seconds: float = 0.0) -> None:
        """`seconds` have been spent already, before a checkpoint."""
        self.verbose, self.last_line = verbose, time.perf_counter()
        self.clock = Clock(seconds)
        self.bar: Any = None
        self.stream = (
            sys.stdout if in_a_notebook() else sys.stderr
        )  # there, errors are shown in red
        if verbose and (sys.stderr.isatty() or in_a_notebook()):
            layout = "{percentage:3.0f}%|{bar:24}| {desc}"
            self.bar = tqdm(total=1.0, bar_format=layout, leave=False, miniters=0, file=self.stream)

    @property
    def seconds(self) -> float:
        return self.clock.read()

    def _clock(self, done: float) -> str:
        left = self.seconds * (1 - done) / max(done, 1e-9)
        return f"{self.seconds:.1f} s" + (f", {left:.0f} s left" if left >= 0.5 else "")

    def update(self, done: float, text: str) -> None:
        if self.bar is not None:
            self.bar.set_description_str(f"{text} | {self._clock(done)}", refresh=False)
            self.bar.update(max(0, done - self.bar.n - 1e-9))
        elif time.perf_counter() - self.last_line > LINE_INTERVAL:
            self.line(done, text)

    def line(self, done: float, text: str) -> None:
        if self.verbose:
            line = f"{text} | {self._clock(done)}"
            self.bar.write(line, self.stream) if self.bar is not None else notify(line)
            self.last_line = time.perf_counter()

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
