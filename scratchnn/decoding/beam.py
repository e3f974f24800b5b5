"""Beam search: keep the K likeliest answers so far, not only the likeliest.

Greedy decoding cannot take back a token that looked good and led nowhere. Here every answer in
the beam is extended by every token, and the K best of all those become the next beam.
"""

from typing import Any, NamedTuple

import numpy as np

from scratchnn.backend import Array, to_cpu, to_device, xp
from scratchnn.backend.nested import map_arrays
from scratchnn.decoding import Step
from scratchnn.errors import InputError
from scratchnn.layers.activations import log_softmax
from scratchnn.layers.indices import PADDING

MAX_WIDTH = 100


class Hypothesis(NamedTuple):
    ids: list[int]  # without the start and end tokens
    score: float  # log probability / length ** length_penalty; the length counts the end token


def beam_search(
    step: Step,
    state: Any,
    start_ids: np.ndarray,
    end_id: int,
    max_length: int | np.ndarray,
    width: int,
    length_penalty: float,
) -> list[list[Hypothesis]]:
    """For each of N questions, return up to `width` answers, with the best first.

    Every token lowers the log probability, so with no length penalty short answers win.
    """
    if not 1 <= width <= MAX_WIDTH:
        raise InputError(f"the beam's width is from 1 to {MAX_WIDTH}, not {width}")
    N, K = len(start_ids), width
    questions, limits = np.arange(N)[:, None], np.broadcast_to(max_length, N)[:, None]
    log_p = np.tile(np.where(np.arange(K) == 0, 0, -np.inf), (N, 1))  # at first, one empty answer
    written = np.empty((N, K, 0), np.int64)
    ids, is_open = start_ids, np.isfinite(log_p)  # `state` has a row for each unfinished answer

    while is_open.any():
        scores, state = step(state, to_device(ids))
        top_ids, top_log_p = _top_k(scores, K)  # at most K extensions of one answer can survive

        # Each answer has K candidates, (N, K, K). A finished answer's only candidate is itself.
        candidates, candidate_ids = np.full((N, K, K), -np.inf), np.full((N, K, K), PADDING)
        candidates[:, :, 0] = log_p
        candidates[is_open], candidate_ids[is_open] = log_p[is_open][:, None] + top_log_p, top_ids

        chosen = np.argsort(-candidates.reshape(N, K * K), axis=1, kind="stable")[:, :K]
        parents, choices = np.divmod(chosen, K)
        log_p, new = (
            candidates[questions, parents, choices],
            candidate_ids[questions, parents, choices],
        )
        written = np.concatenate([written[questions, parents], new[:, :, None]], axis=2)

        rows = (is_open.cumsum() - 1).reshape(N, K)[questions, parents]
        is_open = np.isfinite(log_p) & (new != end_id) & (new != PADDING)
        is_open &= written.shape[2] < limits
        if not np.array_equal(rows[is_open], np.arange(len(ids))):
            state = take_rows(state, to_device(rows[is_open]))
        ids = new[is_open]

    final = log_p / np.maximum((written != PADDING).sum(axis=2), 1) ** length_penalty
    return [
        [
            Hypothesis([i for i in written[n, k].tolist() if i not in (end_id, PADDING)], score)
            for k in np.argsort(-final[n], kind="stable")
            if (score := float(final[n, k])) > -np.inf
        ]
        for n in range(N)
    ]


def _top_k(scores: Array, K: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's K likeliest ids, and their log probabilities."""
    flat = log_softmax(scores).reshape(-1)  # indexing along one axis is faster than along two
    log_p, row_starts = flat.reshape(scores.shape), xp.arange(len(scores)) * scores.shape[1]
    ids, best = xp.empty((len(scores), K), int), xp.empty((len(scores), K), log_p.dtype)
    for k in range(K):  # take the likeliest id, and then remove it from the row
        ids[:, k] = likeliest = log_p.argmax(axis=1)
        index = row_starts + likeliest
        best[:, k], flat[index] = flat.take(index), -np.inf
    return to_cpu(ids), to_cpu(best)


def take_rows(state: Any, rows: Array) -> Any:
    """Take those rows from every array in a state, however deeply it is nested."""

    def take(part: Any) -> Any:
        if isinstance(part, (xp.ndarray, np.ndarray)):
            return part.take(rows, axis=0)
        if isinstance(part, dict):
            return {name: take_rows(item, rows) for name, item in part.items()}
        raise InputError(
            f"a step's state holds a {type(part).__name__}. It has to be made of tuples, "
            "lists, dicts, numbers, and arrays whose first axis is the batch"
        )

    return map_arrays(take, state)
