"""Learning-rate schedules: from the share of training done, 0 to 1, to a factor on the rate.

Being a function of the share, one schedule fits a number of epochs or a number of minutes alike.
"""

import math
from collections.abc import Callable

type Schedule = Callable[[float], float]


def linear_schedule(warmup: float = 0.03, decay: float = 0.6) -> Schedule:
    """Rise from 0 over the first `warmup` of training, hold, fall to 0 over the last `decay`."""

    def factor(done: float) -> float:
        return min(done / warmup if warmup else 1, 1, (1 - done) / decay if decay else 1)

    return factor


def cosine_schedule(warmup: float = 0.03, final: float = 0.0) -> Schedule:
    """Rise from 0 over the first `warmup` of training, then follow half a cosine to `final`."""

    def factor(done: float) -> float:
        if done < warmup:
            return done / warmup
        return final + (1 - final) * (1 + math.cos(math.pi * (done - warmup) / (1 - warmup))) / 2

    return factor
