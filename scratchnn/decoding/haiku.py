"""Constrained decoding: at each step, forbid the characters that could not lead to a haiku.

That alone gives poems that stop dead where the syllables run out. So several are drawn, and the
one is kept that needed the least forbidding: the one that the model nearly wrote by itself.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from scratchnn.backend import to_cpu, to_device
from scratchnn.decoding import Step
from scratchnn.decoding.sampling import Sampler
from scratchnn.layers.activations import log_softmax

PATTERN = (5, 7, 5)


class Place(NamedTuple):
    """Where a poem has got to."""

    line: int = 0
    left: int = PATTERN[0]  # syllables that the line needs, before `word` is counted
    word: str = ""  # as much of it as is written

    def after_word(self, count: int) -> tuple[str, "Place"]:
        """The character that follows a whole word of `count` syllables, and the place after it."""
        if count < self.left:
            return " ", Place(self.line, self.left - count)
        return "\n", Place(self.line + 1, (*PATTERN, 0)[self.line + 1])


class HaikuRules:
    """`syllables` has the words that may be used; `characters` is the model's vocabulary."""

    def __init__(self, syllables: Mapping[str, int], characters: Sequence[str]) -> None:
        self.syllables, self.characters = syllables, characters
        # A word's beginning -> each id that may follow -> the fewest syllables that this leads to
        self.fewest: dict[str, dict[int, int]] = {}
        ids = {character: index for index, character in enumerate(characters)}
        for word in sorted(syllables, key=syllables.__getitem__, reverse=True):
            for stop, character in enumerate(word):
                self.fewest.setdefault(word[:stop], {})[ids[character]] = syllables[word]
        self.moves = functools.cache(self._moves)

    def _moves(self, place: Place) -> dict[int, Place | None]:
        """The ids that may come next, and where each leads. None is the end."""
        if place.line == len(PATTERN):
            return {self.characters.index("\n"): None}  # the blank line after a poem
        moves: dict[int, Place | None] = {
            index: Place(place.line, place.left, place.word + self.characters[index])
            for index, count in self.fewest.get(place.word, {}).items()
            if count <= place.left
        }
        if self.syllables.get(place.word, 99) <= place.left:
            character, after = place.after_word(self.syllables[place.word])
            moves[self.characters.index(character)] = after
        return moves

    def draw(
        self, step: Step, state: Any, ids: np.ndarray, place: Place, sampler: Sampler
    ) -> tuple[list[str], np.ndarray]:
        """The rest of a poem for each row, and the log of the chance that it needed no rule."""
        places: list[Any] = [place] * len(ids)
        texts, log_chance = [""] * len(ids), np.zeros(len(ids))
        while going := [row for row, place in enumerate(places) if place is not None]:
            scores, state = step(state, to_device(ids))
            log_p = to_cpu(log_softmax(scores))
            allowed = np.full_like(log_p, -np.inf)
            moves = [self.moves(places[row]) for row in going]
            legal = np.repeat(going, list(map(len, moves))), [i for move in moves for i in move]
            allowed[legal] = log_p[legal]
            log_chance[going] += np.log(np.exp(allowed[going], dtype=float).sum(axis=1) + 1e-300)
            ids[going] = sampler.draw(allowed[going])
            for row, move, drawn in zip(going, moves, ids[going].tolist(), strict=True):
                places[row] = move[drawn]
                texts[row] += self.characters[drawn]
        return texts, log_chance
