"""Haiku from a Writer that reads by character."""

import functools
from typing import Any

from scratchnn.decoding.haiku import PATTERN, HaikuRules, Place
from scratchnn.decoding.sampling import Sampler
from scratchnn.errors import InputError, check_keywords
from scratchnn.notices import some
from scratchnn.pipelines.writer import MAX_SAMPLES, Writer
from scratchnn.shipped import corpus_path
from scratchnn.text.poems import WORD, Poems, syllables

CANDIDATES = 32  # drawn for each poem
TEMPERATURE = 0.6


def haiku(
    writer: Writer, n: int = 1, start: str = "", *, temperature: float = TEMPERATURE, **options: Any
) -> list[str]:
    """`n` poems of 5, 7 and 5 syllables, in the words of the poems that the model learned from.

    `start` is whole words. `options` are those of `Sampler`.
    """
    check_keywords("haiku", options, Sampler, haiku)
    if not 1 <= n <= MAX_SAMPLES:
        raise InputError(f"the number of poems is from 1 to {MAX_SAMPLES:,}, not {n:,}")
    rules = _rules_for(writer)
    opening, place = _lay_out(start)
    sampler, poems = Sampler(len(rules.characters), temperature=temperature, **options), []
    state, ids = writer.begin(opening, CANDIDATES)
    step = writer.model.new_step()
    for _ in range(n):
        rows = ids[-1:].repeat(CANDIDATES)
        texts, log_chances = rules.draw(step, state, rows, place, sampler)
        poems.append((opening + texts[log_chances.argmax()]).strip())
    return poems


def _rules_for(writer: Writer) -> HaikuRules:
    if writer.tokenizer.level != "char":
        raise InputError("haiku are written by character: train a model with --level char")
    words = (writer.poems or _shipped_poems()).words
    return _rules(tuple(words), tuple(writer.tokenizer.tokens))


@functools.cache
def _shipped_poems() -> Poems:
    return Poems.of(corpus_path("haiku.txt").read_text("utf-8"))


@functools.lru_cache(2)
def _rules(words: tuple[str, ...], tokens: tuple[str, ...]) -> HaikuRules:
    known = set(tokens)
    counts = {word: syllables(word) or 0 for word in words if known.issuperset(word)}
    if 1 not in counts.values() or not known.issuperset(" \n"):
        raise InputError("syllables are counted in English, and this model cannot write English")
    return HaikuRules(counts, tokens)


def _lay_out(start: str) -> tuple[str, Place]:
    """The opening words, broken into lines, and the place after them."""
    if unknown := [word for word in WORD.findall(start) if not syllables(word)]:
        raise InputError(f"the dictionary has no syllables for {some(unknown)}: try other words")
    text, place = "", Place()
    for piece in start.split():
        count = sum(syllables(word) or 0 for word in WORD.findall(piece))
        if place.line == len(PATTERN):
            raise InputError(f"the start has more than a haiku's {sum(PATTERN)} syllables")
        if count > place.left:
            room = f"line {place.line + 1} has room for {place.left}"
            raise InputError(f"{piece!r} has {count} syllables, but {room}")
        after, place = place.after_word(count)
        text += piece + after
    return text, place
