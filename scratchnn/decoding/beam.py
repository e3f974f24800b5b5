"""Beam search: keep the K likeliest answers so far, not only the likeliest.

Greedy decoding cannot take back a token that looked good and led nowhere. Here every answer in
the beam is extended by every token, and the K best of all those become the next beam.
"""

from typing import Any, NamedTuple

import numpy as np

from scratchnn.backend import Array, to_cpu, to_device, xp
from scratchnn.backend.nested import map_leaves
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
    """For each of N questions, up to `width` answers, the best first.

    Every token lowers the log probability, so with no length penalty short answers win.
    """
    if not 1 <= width <= MAX_WIDTH:
        raise InputError(f"the beam's width is from 1 to {MAX_WIDTH}, not {width}")
    N, K = len(start_ids), width
    questions, limits = np.arange(N)[:, None], np.broadcast_to(max_length, N)[:, None]
    log_p = np.tile(np.where(np.arange(K) == 0, 0, -np.inf), (N, 1))  # one empty answer to start
    written = np.empty((N, K, 0), np.int64)
    ids, going = start_ids, np.isfinite(log_p)  # `state` has a row for each answer that is going

    while going.any():
        scores, state = step(state, to_device(ids))
        best_ids, best_log_p = _best(scores, K)  # no more than K of a row can survive

        # (N, K, K): each answer's K extensions. One that has ended has just one: itself.
        offers, offered_ids = np.full((N, K, K), -np.inf), np.full((N, K, K), PADDING)
        offers[:, :, 0] = log_p
        offers[going], offered_ids[going] = log_p[going][:, None] + best_log_p, best_ids

        chosen = np.argsort(-offers.reshape(N, K * K), axis=1, kind="stable")[:, :K]
        parents, choices = np.divmod(chosen, K)
        log_p, new = offers[questions, parents, choices], offered_ids[questions, parents, choices]
        written = np.concatenate([written[questions, parents], new[:, :, None]], axis=2)

        rows = (going.cumsum() - 1).reshape(N, K)[questions, parents]
        going = np.isfinite(log_p) & (new != end_id) & (new != PADDING)
        going &= written.shape[2] < limits
        if not np.array_equal(rows[going], np.arange(len(ids))):
            state = take_rows(state, to_device(rows[going]))
        ids = new[going]

    final = log_p / np.maximum((written != PADDING).sum(axis=2), 1) ** length_penalty
    return [
        [
            Hypothesis([i for i in written[n, k].tolist() if i not in (end_id, PADDING)], score)
            for k in np.argsort(-final[n], kind="stable")
            if (score := float(final[n, k])) > -np.inf
        ]
        for n in range(N)
    ]


def _best(scores: Array, K: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's K likeliest ids, and their log probabilities."""
    log_p, rows = log_softmax(scores), xp.arange(len(scores))
    ids, best = xp.empty((len(scores), K), int), xp.empty((len(scores), K), log_p.dtype)
    for k in range(K):  # take the likeliest, and strike it out
        ids[:, k] = place = log_p.argmax(axis=1)
        best[:, k], log_p[rows, place] = log_p[rows, place], -np.inf
    return to_cpu(ids), to_cpu(best)


def take_rows(state: Any, rows: Array) -> Any:
    """Those rows of every array in a state, however it is nested."""
    return map_leaves(lambda array: array.take(rows, axis=0), state)
