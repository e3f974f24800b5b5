"""Sampling: draw each token with the probability that the model gives it."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from scratchnn.backend import to_cpu, to_device
from scratchnn.decoding import Step
from scratchnn.errors import InputError
from scratchnn.layers.activations import softmax
from scratchnn.layers.indices import check_range

GROUP = 512


class Sampler:
    """Draws from softmax(scores / temperature); a temperature of 0 takes the likeliest token.

    `top_k` keeps only the k likeliest tokens, and `top_p` the fewest whose probabilities add up
    to p. `skip_ids` are never drawn. Without a `seed`, one is taken from `np.random`.
    """

    def __init__(
        self,
        vocab_size: int,
        *,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float | None = None,
        skip_ids: Iterable[int] | None = None,
        seed: int | None = None,
    ) -> None:
        if not 0 <= temperature < math.inf:
            raise InputError(f"the temperature must be 0 or more, not {temperature}")
        if top_k is not None and top_k < 1:
            raise InputError(f"top_k must be at least 1, not {top_k}")
        if top_p is not None and not 0 < top_p <= 1:
            raise InputError(f"top_p must be above 0 and at most 1, not {top_p}")
        skipped = np.array(sorted({int(i) for i in (() if skip_ids is None else skip_ids)}), int)
        if len(check_range("skip_ids", skipped, vocab_size)) == vocab_size:
            raise InputError("every token is skipped, so there is none left to draw")
        self.temperature, self.skipped = temperature, skipped
        self.top_k, self.top_p = top_k and min(top_k, vocab_size), top_p
        self.generator = np.random.default_rng(np.random.randint(2**31) if seed is None else seed)

    def can_draw(self, scores: np.ndarray) -> bool:
        """Whether any token that is not skipped has a finite score. `scores` is (V,)."""
        return bool(np.isfinite(np.delete(scores, self.skipped)).any())

    def draw(self, scores: np.ndarray) -> np.ndarray:
        """Map scores, (N, V), to one drawn id for each row, (N,)."""
        if len(self.skipped):
            scores = scores.copy()
            scores[:, self.skipped] = -np.inf
        if self.temperature < 1e-10:
            return scores.argmax(axis=1)
        if self.temperature != 1:
            scores = scores / self.temperature
        if self.top_k is not None:
            kth = np.partition(scores, -self.top_k, axis=1)[:, -self.top_k, None]
            scores = np.where(scores < kth, -np.inf, scores)
        if self.top_p not in (None, 1):
            descending = np.sort(scores, axis=1)[:, ::-1]
            needed = (softmax(descending).cumsum(axis=1)[:, :-1] < self.top_p).sum(axis=1)
            lowest = descending[np.arange(len(scores)), needed, None]
            scores = np.where(scores < lowest, -np.inf, scores)
        return self._draw_columns(softmax(scores))

    def _draw_columns(self, p: np.ndarray) -> np.ndarray:
        """Draw one column for each row of `p`, in proportion to its value."""
        N, V = p.shape
        if V > 8 * GROUP:  # it is faster to draw a group of columns first, and then one of them
            starts = GROUP * self._draw_columns(np.add.reduceat(p, np.arange(0, V, GROUP), axis=1))
            columns = starts[:, None] + np.arange(GROUP)
            in_group = p[np.arange(N)[:, None], columns % V] * (columns < V)
            return starts + self._draw_columns(in_group)

        # We lay the probabilities end to end, and see which of them a random point falls in.
        ends = p.cumsum(axis=1, dtype=np.float64)
        points = ends[:, -1:] * self.generator.random((N, 1))
        return (ends > points).argmax(axis=1)

    def run(
        self, step: Step, state: Any, ids: np.ndarray, first: np.ndarray | None = None
    ) -> Iterator[np.ndarray]:
        """Yield the tokens that follow `ids`, one array (N,) at a time, without end.

        `first`, (V,), is a mask of the tokens that may be drawn at the first step.
        """
        while True:
            scores, state = step(state, to_device(ids))
            scores = to_cpu(scores)
            ids = self.draw(scores if first is None else np.where(first, scores, -np.inf))
            first = None
            yield ids
