"""Defaults that follow from the amount of data and of time."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from scratchnn.backend.processes import world
from scratchnn.training.batches import Batches
from scratchnn.training.step import TrainingStep

USUAL_WORK = 7.5e12  # weights × tokens in a run whose length is not given: a few minutes
ONSET = 1.5  # epochs that need no dropout
ROOMY = 0.5  # weights for each token of the data, from which a model can learn it by heart

type Trial = Callable[[], tuple[TrainingStep, Batches]]


@dataclass
class Budget:
    tokens: int
    weights: int

    def epochs(self, most: int = 16) -> int:
        return min(max(round(USUAL_WORK / (self.weights * self.tokens)), 1), most)

    def dropout(self, epochs: float, growth: float, onset: float = ONSET) -> float:
        """The more often a model reads its data, the more it needs, not to learn it by heart.
        A model that is small beside its data cannot do that, and needs little."""
        needed = min(max(growth * math.log2(epochs / onset), 0), 0.5)
        return round(needed * min(self.weights / self.tokens / ROOMY, 1) ** 2, 2)


def epochs_in(minutes: float, trial: Trial) -> float:
    """How many epochs this machine will do, from a few steps with a model that is thrown away."""
    random_state, times = np.random.get_state(), list[float]()
    step, batches = trial()
    for x, t in batches:
        started = time.perf_counter()
        float(step(x, t))
        times.append(time.perf_counter() - started)
        if world.any(len(times) >= 25 or (len(times) >= 5 and sum(times[1:]) > minutes)):
            break
    np.random.set_state(random_state)
    return world.broadcast(60 * minutes / (statistics.median(times) * len(batches)))
