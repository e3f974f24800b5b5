"""The six training steps that every library is timed on, and their random batches."""

from dataclasses import dataclass

import numpy as np

MAX_GRAD = 5.0
LEARNING_RATE = 0.001


@dataclass(frozen=True)
class Workload:
    """A peeky encoder-decoder where `source_steps` is set; otherwise a stateful language model."""

    vocab: int
    wordvec: int
    hidden: int
    batch: int
    steps: int
    source_steps: int = 0
    layers: int = 1
    cell: str = "lstm"

    def batches(self, count: int = 8) -> list[tuple[np.ndarray, np.ndarray]]:
        """Seeded (xs, ts) pairs. An answer begins with a start token, so it is one longer."""
        rng = np.random.default_rng(0)
        widths = (self.source_steps, self.steps + 1) if self.source_steps else (self.steps,) * 2
        xs, ts = (rng.integers(self.vocab, size=(count, self.batch, width)) for width in widths)
        return list(zip(xs, ts, strict=True))


WORKLOADS = {
    "addition": Workload(vocab=13, wordvec=16, hidden=128, batch=128, steps=4, source_steps=7),
    "sqrt": Workload(vocab=13, wordvec=16, hidden=192, batch=128, steps=5, source_steps=5),
    "char-lstm": Workload(vocab=65, wordvec=64, hidden=256, batch=50, steps=50, layers=2),
    "char-gru": Workload(
        vocab=65, wordvec=64, hidden=256, batch=50, steps=50, layers=2, cell="gru"
    ),
    "ptb-small": Workload(vocab=10_000, wordvec=100, hidden=100, batch=20, steps=35),
    "ptb-medium": Workload(vocab=10_000, wordvec=650, hidden=650, batch=20, steps=35, layers=2),
}
