"""The settings with which word vectors are learned."""

import math
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Recipe:
    method: str = "cbow"
    wordvec_size: int = 100
    window: int = 10
    max_vocab: int = 30_000
    subsample: float = 1e-4
    shared_negatives: int = 64
    batch_size: int = 2048
    lr: float = 0.04
    weight_decay: float = 0.1
    epochs: int | None = None

    def fitted(self, examples: int) -> Recipe:
        """A short text gets smaller batches, and a long one fewer epochs."""
        epochs = self.epochs or min(max(math.ceil(EXAMPLES_TO_SEE / examples), 2), 30)
        return replace(self, epochs=epochs, batch_size=min(self.batch_size, examples // 50 + 16))


EXAMPLES_TO_SEE = 2_500_000

RECIPES = {
    "cbow": Recipe(),
    "skipgram": Recipe("skipgram", window=5, lr=0.02),
    "counts": Recipe("counts", max_vocab=10_000),
}
MAX_COUNTED = 20_000  # words: counting needs two matrices of V × V numbers
