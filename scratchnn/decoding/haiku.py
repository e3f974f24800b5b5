"""Constrained decoding: at each step, forbid the tokens that could not lead to a haiku.

By itself, that gives poems that stop in the middle of a phrase when the syllables run out. So we
draw many drafts, and record for each how likely the model was to keep to the rules without help.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from scratchnn.backend import to_cpu, to_device
from scratchnn.decoding import Step
from scratchnn.decoding.beam import take_rows
from scratchnn.decoding.sampling import Sampler
from scratchnn.layers.activations import log_softmax

PATTERN = (5, 7, 5)
FIRST_LINE_HEAT = 1.2  # multiplies the temperature, because otherwise most poems begin alike


class Place(NamedTuple):
    """Where a poem has got to."""

    line: int = 0
    left: int = PATTERN[0]  # the syllables that the line still needs, not counting `word`
    word: str = ""  # the unfinished word so far, or a space if a space has to come next

    def after_word(self, count: int) -> tuple[str, Place]:
        """The character that follows a whole word of `count` syllables, and the place after it."""
        if count < self.left:
            return " ", Place(self.line, self.left - count)
        return "\n", Place(self.line + 1, (*PATTERN, 0)[self.line + 1])


DONE = Place(99, 0)


class Moves(NamedTuple):
    """Some of the tokens that may come next."""

    ids: np.ndarray
    results: dict[int, tuple[str, Place]]  # what each one writes, and where that leads


class Draft(NamedTuple):
    text: str
    ids: list[int]
    log_chance: float  # the log probability that the model would keep to the rules without help
    log_p: float  # the log probability that the model gives to these tokens


class HaikuRules:
    """`syllables` has the words that may be used, and `spellings` the text of each token.

    The rules are about characters. A token is allowed if each of its characters is, in turn.
    With `whole_words`, a token has to end its word.
    """

    def __init__(
        self, syllables: Mapping[str, int], spellings: Sequence[str], whole_words: bool
    ) -> None:
        self.syllables, self.whole_words = syllables, whole_words
        # fewest[prefix][letter] is the smallest syllable count of a word that goes on in that way.
        self.fewest: dict[str, dict[str, int]] = {}
        for word in sorted(syllables, key=syllables.__getitem__, reverse=True):
            for stop, letter in enumerate(word):
                self.fewest.setdefault(word[:stop], {})[letter] = syllables[word]
        self.ids = {text: index for index, text in enumerate(spellings)}
        self.prefixes = {text[:stop] for text in spellings for stop in range(len(text) + 1)}
        self.moves, self._tokens = functools.cache(self._moves), functools.cache(self._find_tokens)
        self.legal = functools.lru_cache(4096)(
            lambda place: np.concatenate([x.ids for x in self.moves(place)])
        )

    def _characters(self, place: Place, token: str = "") -> dict[str, Place]:
        """Map each character that may come next to the place that it leads to.

        A letter is allowed only if some token begins with `token` followed by that letter.
        """
        line, left, word = place
        if line >= len(PATTERN):  # the blank line after a poem
            return {"\n": DONE} if place != DONE else {}
        if word == " ":
            return {" ": Place(line, left)}
        letters = self.fewest.get(word, {}).items()
        found = {
            c: Place(line, left, word + c)
            for c, n in letters
            if n <= left and token + c in self.prefixes
        }
        if self.syllables.get(word, 99) <= left:
            found |= [place.after_word(self.syllables[word])]
        return found

    def _find_tokens(self, start: str, place: Place) -> Moves:
        """The tokens that begin with `start`, after which the poem is at `place`."""
        results, waiting = {}, [(start, place)]
        for text, here in waiting:
            is_cut = self.whole_words and not (
                text == "\n" or self.syllables.get(here.word, 99) <= here.left
            )
            if text and text in self.ids and not is_cut:
                results[self.ids[text]] = text, here
            steps = self._characters(here, text).items()
            waiting += [(text + c, after) for c, after in steps if text + c in self.prefixes]
        return Moves(np.array(list(results), int), results)

    def _moves(self, place: Place) -> list[Moves]:
        """Many places lead to the same one after a space, so they share the tokens from there."""
        found = [self._tokens(c, after) for c, after in self._characters(place).items()]
        if place.line < len(PATTERN) and place[1:] == (PATTERN[place.line], ""):
            spaced = self._tokens(" ", place).results  # a line's first word may have its space too
            results = {k: (text[1:], after) for k, (text, after) in spaced.items() if text != " "}
            found.append(Moves(np.array(list(results), int), results))
        return found

    def draw(
        self, step: Step, state: Any, ids: np.ndarray, place: Place, sampler: Sampler
    ) -> list[Draft]:
        """Draw the rest of a poem for each row."""
        places, texts = [place] * len(ids), [""] * len(ids)
        written: list[list[int]] = [[] for _ in ids]
        log_chance, total = np.zeros((2, len(ids)))
        unfinished = list(range(len(ids)))
        while unfinished:
            scores, state = step(state, to_device(ids))
            log_p = to_cpu(log_softmax(scores))
            moves = [self.moves(places[row]) for row in unfinished]
            legal = [self.legal(places[row]) for row in unfinished]
            rows = np.arange(len(legal)).repeat(list(map(len, legal)))
            cells = rows, np.concatenate(legal)  # the row and the id of each token that is allowed
            allowed = np.full_like(log_p, -np.inf)
            allowed[cells] = log_p[cells]
            log_chance[unfinished] += np.log(np.bincount(rows, np.exp(log_p[cells])) + 1e-300)
            allowed[[places[row].line == 0 for row in unfinished]] /= FIRST_LINE_HEAT
            ids = sampler.draw(allowed)
            total[unfinished] += log_p[np.arange(len(ids)), ids]
            for row, groups, drawn in zip(unfinished, moves, ids.tolist(), strict=True):
                text, places[row] = next(x.results[drawn] for x in groups if drawn in x.results)
                texts[row] += text
                written[row].append(drawn)
            left = [k for k, row in enumerate(unfinished) if places[row] != DONE]
            if 0 < len(left) < len(unfinished):
                state = take_rows(state, to_device(np.array(left)))
            unfinished, ids = [unfinished[k] for k in left], ids[left]
        return list(map(Draft, texts, written, log_chance.tolist(), total.tolist(), strict=True))
