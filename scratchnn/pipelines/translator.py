"""A model together with its two tokenizers: sentences in, translations out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from scratchnn.backend import to_cpu
from scratchnn.decoding.beam import Hypothesis
from scratchnn.errors import InputError
from scratchnn.layers.indices import pad
from scratchnn.models.attention import AttentionSeq2seq
from scratchnn.models.base import check_fixed
from scratchnn.models.repeat import RepeatSeq2seq
from scratchnn.models.seq2seq import Seq2seq
from scratchnn.models.tagger import Tagger
from scratchnn.notices import notify, some
from scratchnn.text.copying import MARKS, Copies, find, pair_with_marks, restored, with_marks
from scratchnn.text.lexicon import Lexicon
from scratchnn.text.readers import Pair
from scratchnn.text.sentences import (
    CLEANINGS,
    SourceStyle,
    split_sentences,
    tidy,
    without_pictures,
)
from scratchnn.text.tokenizer import UNKNOWN, Tokenizer

MAX_LENGTH = 100
BEAM = 5
LENGTH_PENALTY = 1.0
BATCH_TOKENS = 4096  # of source, counted once for each place in the beam
SLIP = 1.0  # taken from a translation's score for each mark that it forgets or makes up

type Ids = list[int]


class Source(NamedTuple):
    """A sentence, ready for the model."""

    ids: Ids  # none, if it has nothing to translate
    copies: Copies
    before: str = ""  # these two go round the model
    after: str = ""


@dataclass
class Translator:
    """The model has one token more than each tokenizer. That last one starts and ends a sentence,
    and is the padding of the two fixed-width models, `Tagger` and `RepeatSeq2seq`.
    """

    model: Any
    source: Tokenizer
    target: Tokenizer
    clean: str = "none"  # a name in CLEANINGS
    max_length: int = MAX_LENGTH  # tokens in a sentence. For a tagger, the width of both sides
    style: SourceStyle = field(default_factory=SourceStyle)
    lexicon: Lexicon | None = None  # without one, nothing is respelled or copied

    def __post_init__(self) -> None:
        sizes = len(self.source) + 1, len(self.target) + 1
        if (self.model.vocab_size, self.model.target_vocab_size) != sizes:
            raise InputError(f"these tokenizers need a model with vocabularies of {sizes}")
        if self.clean not in CLEANINGS:
            raise InputError(f"the cleaning is one of {', '.join(CLEANINGS)}, not {self.clean!r}")
        check_fixed("max_length", self.max_length)

    @property
    def width(self) -> int | None:
        """Of a fixed-width model's output."""
        if isinstance(self.model, RepeatSeq2seq):
            return self.model.repeat.steps
        return self.max_length if isinstance(self.model, Tagger) else None

    # From strings to arrays

    def read(self, sentence: str, unknown: Counter[str] | None = None) -> Source:
        """The one way in which a source is read, in scoring and in use."""
        text = self._in_style(sentence)
        if self.lexicon is None:
            return Source(_ids(self.source, text, unknown), [])
        before, text, after = without_pictures(text)
        text, copies = with_marks(self.lexicon.pieces(text))
        if self.style.lower:  # an address has to keep its capitals
            places = [(mark, find(copy, sentence), copy) for mark, copy in copies]
            copies = [(mark, sentence[slice(*at)] if at else copy) for mark, at, copy in places]
        if not any(c.isalnum() and c not in MARKS for c in text):
            return Source([], copies, tidy(sentence))
        return Source(_ids(self.source, text, unknown), copies, before, after)

    def _in_style(self, sentence: str) -> str:
        return CLEANINGS[self.clean](self.style.apply(sentence))

    def source_ids(self, sentence: str, unknown: Counter[str] | None = None) -> Ids:
        return self.read(sentence, unknown).ids

    def target_ids(self, sentence: str, unknown: Counter[str] | None = None) -> Ids:
        return _ids(self.target, CLEANINGS[self.clean](sentence), unknown)

    def _questions(self, rows: Sequence[Ids]) -> np.ndarray:
        if isinstance(self.model, Tagger):
            return pad(rows, self.max_length, len(self.source))
        return pad([*row, len(self.source)] for row in rows)

    def encode(
        self, pairs: Sequence[Pair], seed: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The x and t to train on. Pairs that are too long are counted in a notice and left out.

        With a `seed`, the lexicon varies the sources' spelling.
        """
        pairs = [(self._in_style(source), target) for source, target in pairs]
        if self.lexicon and seed is not None:
            pairs = list(self.lexicon.lessons(pairs, seed))
        elif self.lexicon:
            pairs = [pair_with_marks(self.lexicon.pieces(x), t) for x, t in pairs]
        rows = [(_ids(self.source, x, None), self.target_ids(t)) for x, t in pairs]
        most, end = self.width or self.max_length, len(self.target)
        kept = [(x, t) for x, t in rows if len(x) <= self.max_length and len(t) <= most]
        if not kept:
            raise InputError(f"every pair is longer than {most} tokens: raise --max-length")
        if len(kept) < len(rows):
            notify(f"left out {len(rows) - len(kept):,} of {len(rows):,} pairs: over {most} tokens")
        xs, ts = zip(*kept, strict=True)
        if self.width:
            return self._questions(xs), pad(ts, self.width, end)
        return self._questions(xs), pad([end, *t, end] for t in ts)

    # Translating

    def search(
        self, rows: Sequence[Ids], beam: int = BEAM, length_penalty: float = LENGTH_PENALTY
    ) -> list[list[Hypothesis]]:
        """Each sentence's translations, as ids, the best first. Batches are made by length."""
        waiting = sorted(range(len(rows)), key=lambda index: -len(rows[index]))
        found: dict[int, list[Hypothesis]] = {}
        while len(found) < len(rows):
            longest = self.width or len(rows[waiting[len(found)]]) + 1
            size = max(BATCH_TOKENS // (longest * (1 if self.width else max(beam, 1))), 1)
            batch = waiting[len(found) : len(found) + size]
            xs, end = self._questions([rows[index] for index in batch]), len(self.target)
            if isinstance(self.model, Seq2seq):
                limits = np.array([_room_for(rows[index]) for index in batch])
                best = self.model.beam_search(
                    xs, end, end, limits, width=beam, length_penalty=length_penalty
                )
            else:
                best = [[Hypothesis(ids, 0.0)] for ids in self.model.generate_batch(xs).tolist()]
            found.update(zip(batch, best, strict=True))
        return [found[index] for index in range(len(rows))]

    def sentences(
        self, line: str, unknown: Counter[str] | None = None, cut: bool = True
    ) -> list[Source]:
        """Each sentence in a line. One that is too long is refused."""
        sources, whole = [], not cut or (self.style.whole_lines and self.fits(line))
        typed = self.lexicon is not None and not self.style.lower
        for sentence in (
            [line] if whole else split_sentences(tidy(line), self.style.unbroken, typed)
        ):
            sources.append(self.read(sentence, unknown))
            if (length := len(sources[-1].ids)) > self.max_length:
                raise InputError(
                    f"the sentence {sentence[:40]!r}... has {length:,} tokens, and this "
                    f"model's limit is {self.max_length}: split it"
                )
        return sources

    def fits(self, source: str) -> bool:
        return len(self.source_ids(source)) <= self.max_length

    def n_best(
        self,
        lines: str | Sequence[str],
        n: int,
        *,
        beam: int = BEAM,
        length_penalty: float = LENGTH_PENALTY,
        notices: bool = True,
        cut: bool = True,
    ) -> Any:
        """Up to `n` different translations with their scores, the best first: for one line, or
        for each of a list. Without `cut`, a line is one source, as it is in training."""
        unknown: Counter[str] = Counter()
        listed = [lines] if isinstance(lines, str) else lines
        sentences = [self.sentences(line, unknown, cut) for line in listed]
        if unknown and notices:
            notify(self.source.describe(unknown))
        sources = [source for line in sentences for source in line if source.ids]
        copied = [text for line in sentences for source in line for _, text in source.copies]
        if notices and (words := [text for text in copied if text.isalpha() and text.islower()]):
            notify(f"unknown to the model, and copied: {some(dict.fromkeys(words))}")
        rows = [source.ids for source in sources]
        searched = self.search(rows, max(beam, n), length_penalty)
        if notices and (full := sum(map(self._is_full, rows, searched, strict=True))):
            notify(f"{full:,} translation(s) filled all the room there was, and may be cut short")
        found, results = iter(searched), []
        for line in sentences:
            best = [("", 0.0)]
            for source in line:  # a line's score is the sum of its sentences'
                endings = self._written(source, next(found)) if source.ids else [(source.before, 0)]
                joined = [(_join(a, b), p + q) for a, p in best for b, q in endings]
                different = dict(sorted(joined, key=lambda item: item[1]))
                best = sorted(different.items(), key=lambda item: -item[1])[:n]
            results.append(best)
        return results[0] if isinstance(lines, str) else results

    def translate(self, lines: str | Sequence[str], **options: Any) -> Any:
        """One translation for one line, or a list for a list. Options: `beam`, `length_penalty`."""
        if isinstance(lines, str):
            return self.translate([lines], **options)[0]
        return [best[0][0] for best in self.n_best(lines, 1, **options)]

    __call__ = translate

    def _is_full(self, row: Ids, found: list[Hypothesis]) -> bool:
        written = [i for i in found[0].ids if i != len(self.target)]
        return len(written) == (self.width or _room_for(row))

    def _written(self, source: Source, found: list[Hypothesis]) -> list[tuple[str, float]]:
        written = []
        for ids, score in found:
            text = self.target.decode(i for i in ids if i != len(self.target)).replace("\n", "")
            if self.lexicon:
                text, slips = restored(text, source.copies)
                score -= SLIP * slips
            written.append((source.before + text.strip() + source.after, score))
        return written

    def attention(self, line: str, **options: Any) -> list[tuple[list[str], list[str], np.ndarray]]:
        """For each sentence: its tokens, its translation's, and where each of those looked."""
        if not isinstance(self.model, AttentionSeq2seq):
            raise InputError("this model has no attention: train one with --arch attention")
        end, maps = len(self.target), []
        for source in (source for source in self.sentences(line) if source.ids):
            (found,), row = self.search([source.ids], **options), source.ids
            best = found[np.argmax([score for _, score in self._written(source, found)])]
            answer = np.array([[end, *best.ids, end]])
            attention = self.model.attention_after(self._questions([row]), answer)
            weights = [to_cpu(w)[0] for w in attention.attention_weights]
            maps.append(
                (_labels(self.source, row), _labels(self.target, best.ids), np.stack(weights))
            )
        return maps


def _room_for(source: Ids) -> int:
    """A translation is stopped at this length, in case it never ends by itself."""
    return 3 * len(source) + 20


def _ids(tokenizer: Tokenizer, text: str, unknown: Counter[str] | None) -> Ids:
    """As `Tokenizer.read` does, but without arrays, which are slow for one sentence."""
    tokens, known = tokenizer.split(text), tokenizer.ids
    if unknown is not None:
        unknown.update(token for token in tokens if token not in known)
    ids = (known.get(token, known.get(UNKNOWN)) for token in tokens)
    return [i for i in ids if i is not None]


def _join(first: str, second: str) -> str:
    return f"{first}{'' if first.endswith(('。', '！', '？')) else ' '}{second}".strip()


def _labels(tokenizer: Tokenizer, ids: Ids) -> list[str]:
    return [*(text.strip() for text in tokenizer.spell(tokenizer.tokens[i] for i in ids)), "<end>"]
