"""Defaults that follow from the amount of data and of time. No clock is read, so they repeat."""

import math
from dataclasses import dataclass

WORK_PER_MINUTE = 2.5e12  # weights × tokens: roughly what two cores train on
USUAL_MINUTES = 3
ONSET = 1.5  # epochs that need no dropout


@dataclass
class Budget:
    tokens: int
    weights: int
    minutes: float | None

    def _affordable(self) -> float:
        return (self.minutes or USUAL_MINUTES) * WORK_PER_MINUTE / (self.weights * self.tokens)

    def epochs(self, most: int = 16) -> int:
        return min(max(round(self._affordable()), 1), most)

    def dropout(self, epochs: int, growth: float, onset: float = ONSET) -> float:
        """The more often a model reads its data, the more it needs, not to learn it by heart."""
        doublings = math.log2((self._affordable() if self.minutes else epochs) / onset)
        return round(min(max(growth * doublings, 0), 0.5), 2)
