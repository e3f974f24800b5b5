"""A prompt that a language model has read, up to the point where it begins to choose tokens."""

from typing import Any, NamedTuple

import numpy as np

from scratchnn.backend import to_cpu, to_device
from scratchnn.decoding import Step
from scratchnn.decoding.sampling import Sampler
from scratchnn.decoding.skipping import CONTEXT, SkippedWords
from scratchnn.decoding.words import Endings


class Prompt(NamedTuple):
    text: str
    state: Any  # it has read all of `before` but the last token
    before: list[int]
    word: list[int]  # the tokens of a last word that may be unfinished, which follow `before`
    endings: Endings | None  # the ways to finish that word, if it is unfinished
    first: np.ndarray | None  # a mask of the tokens that may come next, if not all of them may

    def finished_words(
        self, n: int, sampler: Sampler, skipped: SkippedWords
    ) -> list[tuple[int, ...]]:
        """For each of `n` samples, draw the tokens that take the place of the last word."""
        if self.endings is None or not sampler.can_draw(self.endings.log_p):
            return [tuple(self.word)] * n
        last_ids = sampler.draw(np.tile(self.endings.log_p, (n, 1))).tolist()
        words = [[*self.word[: self.endings.tokens_kept[i]], i] for i in last_ids]
        before = self.before[-CONTEXT:]
        return [
            tuple(word if skipped.first_use(before, word, False) is None else self.word)
            for word in words
        ]

    def state_before_last(self, word: tuple[int, ...], step: Step) -> Any:
        """Read on through `word`. Only the very last token is left for the next step to read."""
        state = self.state
        for token_id in [self.before[-1], *word][:-1]:
            _, state = step(state, to_device(np.array([token_id])))
        return state

    def next_scores(self, step: Step) -> np.ndarray:
        """The scores, (V,), that the first new token is drawn from."""
        if self.endings is not None:
            return self.endings.log_p
        last_id = np.array([(self.before + self.word)[-1]])
        scores, _ = step(self.state_before_last(tuple(self.word), step), to_device(last_id))
        return np.where(True if self.first is None else self.first, to_cpu(scores)[0], -np.inf)
