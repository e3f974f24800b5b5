"""Haiku from a Writer: many drafts in form, and the choice of one."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from scratchnn.decoding.haiku import PATTERN, Draft, HaikuRules, Place
from scratchnn.decoding.sampling import Sampler
from scratchnn.errors import InputError, check_keywords
from scratchnn.notices import some
from scratchnn.pipelines.haiku_choice import best_of
from scratchnn.pipelines.haiku_subject import best_on_subject, heading
from scratchnn.pipelines.writer import MAX_SAMPLES, Writer
from scratchnn.shipped import corpus_path
from scratchnn.text.poems import WORD, Poems, syllables
from scratchnn.text.tokenizer import Tokenizer

DRAFTS, FEW_DRAFTS = 96, 32  # for each poem; the second for a model that is LARGE
LARGE = 20_000_000  # parameters
TEMPERATURE = 0.55
MAX_SUBJECT = 100  # characters


def haiku(
    writer: Writer,
    n: int = 1,
    start: str = "",
    *,
    about: str | None = None,
    temperature: float = TEMPERATURE,
    **options: Any,
) -> list[str]:
    """`n` poems of 5, 7 and 5 syllables, in the words of the poems that the model learned from.

    `start` is whole words. A subject to write `about` needs a model that was trained with
    subjects, such as `pretrained.HAIKU_ADAPTER`. `options` are those of `Sampler`.
    """
    check_keywords("haiku", options, Sampler, haiku)
    if not 1 <= n <= MAX_SAMPLES:
        raise InputError(f"the number of poems is from 1 to {MAX_SAMPLES:,}, not {n:,}")
    subject = None if about is None else _subject(about, writer)
    sampler = Sampler(len(writer.tokenizer), temperature=temperature, **options)
    rows = FEW_DRAFTS if writer.model.count_params() > LARGE else DRAFTS
    batches = drafts(writer, rows, sampler, start, subject)
    if subject is None:
        return [best_of(next(batches), writer).text for _ in range(n)]
    return [best_on_subject(next(batches), writer, subject).text for _ in range(n)]


def _subject(about: str, writer: Writer) -> str:
    """Keep only the words, in lower case, as the subjects were in training."""
    if writer.tokenizer.level != "bytes":
        raise InputError("only a published model can be given a subject, and this is not one")
    if not 0 < len(subject := " ".join(WORD.findall(about.lower()))) <= MAX_SUBJECT:
        raise InputError(f"a subject is a word or a phrase, of at most {MAX_SUBJECT} characters")
    return subject


def drafts(
    writer: Writer, rows: int, sampler: Sampler, start: str = "", subject: str | None = None
) -> Iterator[list[Draft]]:
    """Endless batches of whole poems in form. Their ids begin with the text that comes before."""
    words = (writer.poems or _shipped_poems()).words
    rules = _rules(
        frozenset([*words, *filter(syllables, (subject or "").split())]), writer.tokenizer
    )
    opening, place = _lay_out(start)
    if opening.endswith(" "):  # in most tokenizers, a space belongs to the word after it
        opening, place = opening[:-1], place._replace(word=" ")
    if subject is None:
        state, ids = writer.begin(opening, rows)
    else:  # the heading takes the place of the blank line before a poem
        state, ids = replace(writer, poems=None).begin(heading(subject) + opening, rows)
    step = writer.model.new_step()
    while True:
        yield [
            rest._replace(text=(opening + rest.text).strip(), ids=[*ids.tolist(), *rest.ids])
            for rest in rules.draw(step, state, ids[-1:].repeat(rows), place, sampler)
        ]


@functools.cache
def _shipped_poems() -> Poems:
    return Poems.of(corpus_path("haiku.txt").read_text("utf-8"))


@functools.lru_cache(2)
def _rules(words: frozenset[str], tokenizer: Tokenizer) -> HaikuRules:
    after_a_word = tokenizer.spell(text for token in tokenizer.tokens for text in ("a", token))
    spellings, whole_words = list(after_a_word)[1::2], tokenizer.level == "word"
    known = set(spellings)
    usable = (
        word
        for word in sorted(words)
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
