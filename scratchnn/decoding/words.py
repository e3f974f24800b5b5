"""Finishing a word that a prompt has begun. This is also called token healing.

The prompt "rabb" is read as the tokens ▁ra + bb. The model has never seen those two together,
because in its training text ▁rabbit is one token. So we take back the word's last tokens, and let
the model choose among the tokens that begin with the letters that we took back.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from scratchnn.backend import to_cpu, to_device
from scratchnn.decoding import Step
from scratchnn.layers.activations import log_softmax

LIKELY = 0.02  # a word whose own tokens have this share of the probability is left as it was typed


class Endings(NamedTuple):
    """For each token of the vocabulary, how it could end the word. Both arrays are (V,)."""

    log_p: np.ndarray  # -inf for a token that does not fit
    tokens_kept: np.ndarray  # how many of the word's own tokens would stay in front of it


def word_endings(
    step: Step, state: Any, before: int, word: list[int], tokens: Sequence[str]
) -> Endings | None:
    """Find the ways to finish `word`, or return None if it should be left as it is.

    `before` is the id of the token in front of the word, and `state` has not read it yet.
    """
    if not word:
        return None
    best, tokens_kept = np.full(len(tokens), -np.inf), np.zeros(len(tokens), int)
    log_p_of_kept = 0.0
    for k, previous in enumerate([before, *word[:-1]]):
        scores, state = step(state, to_device(np.array([previous])))
        log_p = log_p_of_kept + to_cpu(log_softmax(scores))[0]
        taken_back = "".join(tokens[i] for i in word[k:])
        is_better = np.array([token.startswith(taken_back) for token in tokens]) & (log_p > best)
        best[is_better], tokens_kept[is_better] = log_p[is_better], k
        log_p_of_kept = log_p[word[k]]
    p = np.exp(best - best.max())
    return None if p[word[-1]] >= LIKELY * p.sum() else Endings(best, tokens_kept)
