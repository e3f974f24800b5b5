"""Greedy decoding: always take the likeliest token."""

from typing import Any

import numpy as np

from scratchnn.backend import to_cpu, to_device, xp
from scratchnn.decoding import Step
from scratchnn.layers.indices import PADDING


def greedy(
    step: Step, state: Any, start_ids: np.ndarray, length: int, end_id: int | None = None
) -> np.ndarray:
    """Return the tokens that follow `start_ids`, (N, length). After `end_id`, a row is padded."""
    ids = to_device(start_ids)
    written = xp.full((len(ids), length), PADDING)
    ended = xp.zeros(len(ids), bool)
    for t in range(length):
        scores, state = step(state, ids)
        ids = scores.argmax(axis=1)
        written[:, t] = xp.where(ended, PADDING, ids)
        if end_id is not None:
            ended |= ids == end_id
            if ended.all():
                break
    return to_cpu(written)
