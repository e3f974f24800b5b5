"""The jobs that every library is timed on, and their random batches."""

from dataclasses import dataclass, replace

import numpy as np

MAX_GRAD = 5.0
LEARNING_RATE = 0.001
LABEL_SMOOTHING = 0.1


@dataclass(frozen=True)
class Workload:
    model: str  # "language" (stateful), "peeky", "residual" or "bigru"
    vocab: int
    wordvec: int
    hidden: int
    batch: int
    steps: int
    source_steps: int = 0
    layers: int = 1
    cell: str = "lstm"
    dropout: float = 0.0
    job: str = "Training"  # the class that does it, in each library's module
    beam: int = 1

    def batches(self, count: int = 8) -> list[tuple[np.ndarray, np.ndarray]]:
        """Seeded (xs, ts) pairs. An answer that begins with a start token is one longer."""
        rng = np.random.default_rng(0)
        if self.model == "residual" and self.job == "Training":
            return self._sentences(rng)
        widths = self.source_steps or self.steps, self.steps + (self.model == "peeky")
        xs, ts = (rng.integers(self.vocab, size=(count, self.batch, width)) for width in widths)
        return list(zip(xs, ts, strict=True))

    def _sentences(self, rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
        """Batches by length: short, usual and long sentences, the sources unequal and padded."""
        batches = []
        for T in (self.steps * 2 // 3, self.steps, self.steps * 2):
            N = self.batch * self.steps // T
            xs, ts = rng.integers(self.vocab, size=(2, N, T + 1))
            xs[np.arange(T + 1) >= rng.integers(T - 2, T + 2, size=(N, 1))] = -1
            batches.append((xs, ts))
        return batches


_CHARACTERS = Workload("language", vocab=65, wordvec=64, hidden=256, batch=50, steps=50, layers=2)
_FRENCH = Workload("residual", 4000, 256, 256, batch=150, steps=12, source_steps=11, dropout=0.1)

WORKLOADS = {
    "addition": Workload("peeky", 13, 16, 128, batch=128, steps=4, source_steps=7),
    "sqrt": Workload("peeky", 13, 16, 192, batch=128, steps=5, source_steps=5),
    "char-lstm": _CHARACTERS,
    "char-gru": replace(_CHARACTERS, cell="gru"),
    "ptb-small": Workload("language", 10_000, 100, 100, batch=20, steps=35),
    "ptb-medium": Workload("language", 10_000, 650, 650, batch=20, steps=35, layers=2),
    "translation": _FRENCH,
    "bigru": Workload("bigru", 345, 345, 512, batch=256, steps=21, source_steps=15, dropout=0.25),
    "sample": replace(_CHARACTERS, job="Sampling", batch=1, steps=400),
    "greedy": replace(_FRENCH, job="Translating", batch=64),
    "beam": replace(_FRENCH, job="Translating", batch=64, beam=5),
}
