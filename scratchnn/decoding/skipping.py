"""Sampling that never writes certain words.

Forbidding one token is not enough, because a model can spell a word in many ways: "said" may be
▁said, or ▁sa + id, or four characters. So we look at the text itself. When a skipped word appears,
we go back to the token that began it, forbid that token at that place, and draw again.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from scratchnn.backend import to_cpu, to_device
from scratchnn.decoding import Step
from scratchnn.decoding.sampling import Sampler
from scratchnn.errors import InputError
from scratchnn.text.tokenizer import Tokenizer
from scratchnn.text.words import has_no_spaces

CONTEXT = 8  # tokens to keep in front of a word, which is enough to see where the word begins


@dataclass
class Choice:
    """One drawn token, with all that is needed to draw it again."""

    scores: np.ndarray  # (1, V)
    state: Any
    token_id: int = -1


class SkippedWords:
    def __init__(self, words: Iterable[str], tokenizer: Tokenizer) -> None:
        self.words, self.tokenizer = list(words), tokenizer
        self.pattern = re.compile("|".join(map(_as_a_whole_word, self.words)), re.IGNORECASE)
        # A token is held back until so many follow it that it cannot begin a skipped word.
        self.held_back = max((len(word.encode()) + 4 for word in self.words), default=0)

    def first_use(self, before: list[int], new: list[int], may_go_on: bool) -> int | None:
        """Return the index in `new` of the token that begins a skipped word, or None."""
        tokens = [self.tokenizer.tokens[i] for i in before + new]
        pieces = list(self.tokenizer.spell(tokens))
        ends, text = np.cumsum([len(piece) for piece in pieces]), "".join(pieces)
        for found in self.pattern.finditer(text) if self.words else ():
            is_new = found.end() > sum(map(len, pieces[: len(before)]))
            if is_new and not (may_go_on and found.end() == len(text)):  # "the" may become "there"
                return max(int(np.searchsorted(ends, found.start(), "right")) - len(before), 0)
        return None

    def run(
        self,
        step: Step,
        state: Any,
        prompt: list[int],
        sampler: Sampler,
        length: int,
        first: np.ndarray | None = None,
    ) -> Iterator[int]:
        """Like `Sampler.run`, for one row. `state` has read all of `prompt` but its last token."""
        written, held = prompt[-self.held_back - CONTEXT :], list[Choice]()
        while length > len(held):
            scores, state = step(state, to_device(np.array([(written + _ids(held))[-1]])))
            scores = to_cpu(scores) if first is None else np.where(first, to_cpu(scores), -np.inf)
            held.append(Choice(scores, state, int(sampler.draw(scores)[0])))
            first = None

            while (k := self.first_use(written, _ids(held), length > len(held))) is not None:
                del held[k + 1 :]
                _draw_again(held[-1], sampler)
            state = held[-1].state

            if len(held) > self.held_back:
                written = [*written[-self.held_back - CONTEXT :], held.pop(0).token_id]
                length -= 1
                yield written[-1]
        yield from _ids(held)


def _ids(choices: list[Choice]) -> list[int]:
    return [choice.token_id for choice in choices]


def _draw_again(choice: Choice, sampler: Sampler) -> None:
    choice.scores[0, choice.token_id] = -np.inf
    if not sampler.can_draw(choice.scores[0]):
        raise InputError("everything that the model could write next is skipped: skip fewer words")
    choice.token_id = int(sampler.draw(choice.scores)[0])


def _as_a_whole_word(word: str) -> str:
    """A regular expression that finds "the", but not inside "other"."""
    if has_no_spaces(word) and not word.islower() and not word.istitle():  # such as Japanese
        return re.escape(word)
    start, end = (r"(?<![^\W_])" * word[0].isalnum(), r"(?![^\W_])" * word[-1].isalnum())
    return start + re.escape(word) + end
