"""Sampling: draw each token with the probability that the model gives it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from scratchnn.backend import to_cpu
from scratchnn.decoding import Step
from scratchnn.errors import InputError
from scratchnn.layers.activations import softmax
from scratchnn.layers.indices import check_range


def sample(
    step: Step,
    state: Any,
    start_ids: np.ndarray,
    length: int,
    skip_ids: Iterable[int] | None = None,
) -> np.ndarray:
    """(N,) -> (N, length), drawn with `np.random`. `skip_ids` are never drawn."""
    skipped = np.unique(np.array([] if skip_ids is None else list(skip_ids), np.int64))
    ids, written = start_ids, np.empty((len(start_ids), max(length, 0)), np.int64)
    for t in range(length):
        scores, state = step(state, ids)
        scores = to_cpu(scores).astype(np.float64)
        if t == 0 and len(check_range("skip_ids", skipped, scores.shape[1])) == scores.shape[1]:
            raise InputError("skip_ids holds every token, so there is none left to draw")
        scores[:, skipped] = -np.inf

        # Lay the probabilities end to end, and see which of them a uniform draw falls in.
        edges = softmax(scores).cumsum(axis=1)
        draws = np.random.random((len(ids), 1)) * edges[:, -1:]
        written[:, t] = ids = (edges <= draws).sum(axis=1)
    return written
