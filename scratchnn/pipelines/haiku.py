"""Haiku from a Writer: many drafts in form, and the choice of one."""

import functools
from collections.abc import Iterator
from typing import Any

from scratchnn.decoding.haiku import PATTERN, Draft, HaikuRules, Place
from scratchnn.decoding.sampling import Sampler
from scratchnn.errors import InputError, check_keywords
from scratchnn.notices import some
from scratchnn.pipelines.haiku_choice import best_of
from scratchnn.pipelines.writer import MAX_SAMPLES, Writer
from scratchnn.shipped import corpus_path
from scratchnn.text.poems import WORD, Poems, syllables
from scratchnn.text.tokenizer import Tokenizer

DRAFTS, FEW_DRAFTS = 96, 32  # for each poem; the second for a model that is LARGE
LARGE = 20_000_000  # parameters
TEMPERATURE = 0.55


def haiku(
    writer: Writer, n: int = 1, start: str = "", *, temperature: float = TEMPERATURE, **options: Any
) -> list[str]:
    """`n` poems of 5, 7 and 5 syllables, in the words of the poems that the model learned from.

    `start` is whole words. `options` are those of `Sampler`.
    """
    check_keywords("haiku", options, Sampler, haiku)
    if not 1 <= n <= MAX_SAMPLES:
        raise InputError(f"the number of poems is from 1 to {MAX_SAMPLES:,}, not {n:,}")
    sampler = Sampler(len(writer.tokenizer), temperature=temperature, **options)
    rows = FEW_DRAFTS if writer.model.count_params() > LARGE else DRAFTS
    batches = drafts(writer, rows, sampler, start)
    return [best_of(next(batches), writer).text for _ in range(n)]


def heading(subject: str) -> str:
    """The text that comes before a poem on that subject, both in training and in writing."""
    return f"About {subject}:\n"


def drafts(writer: Writer, rows: int, sampler: Sampler, start: str = "") -> Iterator[list[Draft]]:
    """Endless batches of whole poems in form. Their ids begin with the blank line before them."""
    rules = _rules_for(writer)
    opening, place = _lay_out(start)
    if opening.endswith(" "):  # in most tokenizers, a space belongs to the word after it
        opening, place = opening[:-1], place._replace(word=" ")
    (state, ids), step = writer.begin(opening, rows), writer.model.new_step()
    while True:
        yield [
            rest._replace(text=(opening + rest.text).strip(), ids=[*ids.tolist(), *rest.ids])
            for rest in rules.draw(step, state, ids[-1:].repeat(rows), place, sampler)
        ]


def _rules_for(writer: Writer) -> HaikuRules:
    words = (writer.poems or _shipped_poems()).words
    return _rules(tuple(words), writer.tokenizer)


@functools.cache
def _shipped_poems() -> Poems:
    return Poems.of(corpus_path("haiku.txt").read_text("utf-8"))


@functools.lru_cache(2)
def _rules(words: tuple[str, ...], tokenizer: Tokenizer) -> HaikuRules:
    after_a_word = tokenizer.spell(text for token in tokenizer.tokens for text in ("a", token))
    spellings, whole_words = list(after_a_word)[1::2], tokenizer.level == "word"
    known = set(spellings)
    usable = (
        word
        for word in words
        if (f" {word}" in known if whole_words else known.issuperset(f" {word}"))
    )
    counts = {word: syllables(word) or 0 for word in usable}
    if 1 not in counts.values() or "\n" not in known:
        raise InputError("syllables are counted in English, and this model cannot write English")
    return HaikuRules(counts, spellings, whole_words)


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
