"""Finishing a word that a prompt has begun.

Read as it is, "rabb" is ▁ra + bb, which no story has: there, ▁rabbit is one token. So the word's
tokens are taken back, one more each time, and any token that covers the rest may be drawn.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scratchnn.backend import to_cpu, to_device
from scratchnn.decoding import Step
from scratchnn.decoding.sampling import Sampler
from scratchnn.layers.activations import log_softmax

LIKELY = 0.02  # a word whose own tokens have this share of the chances is left as it was typed


def word_endings(
    step: Step, state: Any, ids: list[int], tokens: Sequence[str], sampler: Sampler, n: int
) -> list[tuple[int, ...]]:
    """`ids` are the token before the word, and then the word's own; `state` comes before them.

    Gives `n` draws of tokens to put in the word's place.
    """
    if len(ids) == 1:
        return [()] * n
    scores, kept = np.full(len(tokens), -np.inf), np.zeros(len(tokens), int)
    so_far = 0.0  # the log probability of the tokens that are kept
    for k in range(1, len(ids)):
        found, state = step(state, to_device(np.array([ids[k - 1]])))
        log_p = so_far + to_cpu(log_softmax(found))[0]
        rest = "".join(tokens[i] for i in ids[k:])
        better = np.array([token.startswith(rest) for token in tokens]) & (log_p > scores)
        scores[better], kept[better] = log_p[better], k
        so_far = log_p[ids[k]]
    chances = np.exp(scores - scores.max())
    if (
        chances[ids[-1]] >= LIKELY * chances.sum()
        or np.isinf(np.delete(scores, sampler.skipped)).all()
    ):
        return [tuple(ids[1:])] * n
    return [(*ids[1 : kept[i]], i) for i in sampler.draw(np.tile(scores, (n, 1)))]
