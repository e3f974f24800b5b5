"""From text to token ids and back. A kind of tokenizer says how to `split` and how to `spell`."""

import copy
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from scratchnn.errors import InputError
from scratchnn.notices import some
from scratchnn.text.files import in_blocks
from scratchnn.text.sentences import plainer

UNKNOWN = "<unk>"
MAX_VOCAB = 200_000


class Reading(NamedTuple):
    ids: np.ndarray
    unknown: Counter[str]  # read as <unk> if the vocabulary has that, and otherwise left out


class Tokenizer:
    level: str
    line_end = "\n"  # the token for one
    after_line_end = True  # whether a Writer reads each text as if it followed one
    end_ids: frozenset[int] = frozenset()  # the tokens with which a model ends its text

    def __init__(self, tokens: Sequence[str] = ()) -> None:
        self._set_tokens(tokens)

    def _set_tokens(self, tokens: Sequence[str]) -> None:
        if len(tokens) > MAX_VOCAB:
            raise InputError(f"{len(tokens):,} tokens are more than the limit of {MAX_VOCAB:,}")
        self.tokens = list(tokens)
        self.ids = {token: index for index, token in enumerate(tokens)}

    def __len__(self) -> int:
        return len(self.tokens)

    def split(self, text: str) -> list[str]:
        raise NotImplementedError

    def spell(self, tokens: Iterable[str]) -> Iterator[str]:
        """Each token as it is written after those before it, with any space in front."""
        return iter(tokens)

    def shown(self, tokens: Iterable[str]) -> list[str]:
        """Tokens that follow one another, each in a form that people can read."""
        return list(tokens)

    def word_starts(self) -> np.ndarray | None:
        """If a space is the first part of a token: a mask of the tokens that begin with one."""
        return None

    def count_unfinished(self, prompt: str) -> int:
        """How many of the prompt's last tokens belong to a word that may have to be split anew."""
        return 0

    def settings(self) -> dict[str, Any]:
        """The constructor's arguments, for the model file."""
        return {"tokens": self.tokens}

    def count(self, text: str) -> Counter[str]:
        """How often each token occurs, in order of first appearance."""
        counts: Counter[str] = Counter()
        for block in in_blocks(text):
            counts.update(self.split(block))
        return counts

    def extended(self, text: str, max_vocab: int | None = None) -> Self:
        """A copy that knows the text's tokens too. If they do not all fit, the rarest are <unk>."""
        new = Counter({t: n for t, n in self.count(text).items() if t not in self.ids})
        room = len(new) if max_vocab is None else max(max_vocab - len(self), 0)
        if len(new) > room:
            for needed in (self.line_end, UNKNOWN):
                if needed not in self.ids and (needed in new or needed == UNKNOWN):
                    new[needed] = len(text)
        kept = {token for token, _ in new.most_common(room)}
        extended = copy.copy(self)
        extended._set_tokens(self.tokens + [token for token in new if token in kept])
        return extended

    def read(self, text: str) -> Reading:
        unknown: Counter[str] = Counter()
        dtype = np.min_scalar_type(len(self))  # a byte a token, for most texts read by character
        parts = [np.empty(0, dtype)]
        for block in in_blocks(text):
            ids = self._look_up(unicodedata.normalize("NFC", block), unknown)
            ids[ids < 0] = self.ids.get(UNKNOWN, -1)
            parts.append(ids[ids >= 0].astype(dtype))
        return Reading(np.concatenate(parts), unknown)

    def _look_up(self, text: str, unknown: Counter[str]) -> np.ndarray:
        """The ids, with -1 for a token that is not in the vocabulary."""
        tokens = self.split(text)
        ids = np.array([self.ids.get(token, -1) for token in tokens], np.int32)
        unknown.update(tokens[k] for k in np.flatnonzero(ids < 0))
        return ids

    def in_its_characters(self, text: str) -> str:
        """With a plainer character for each one that no token has, if the tokens have that."""
        if text.isascii():
            return text
        text, known = unicodedata.normalize("NFC", text), {" ", *"".join(self.tokens)}
        plain = {ord(c): plainer(c) for c in set(text) - known}
        return text.translate({code: c for code, c in plain.items() if c and known.issuperset(c)})

    def describe(self, unknown: Counter[str]) -> str:
        fate = f"read as {UNKNOWN}" if UNKNOWN in self.ids else "left out"
        names = some(token for token, _ in unknown.most_common())
        return f"{unknown.total():,} unknown to the model, and {fate}: {names}"

    def encode(self, text: str) -> np.ndarray:
        return self.read(text).ids

    def decode(self, ids: Iterable[int]) -> str:
        return "".join(self.spell(self.tokens[i] for i in ids))


class Characters(Tokenizer):
    """Counting and looking up are done on arrays of code points, which is many times faster."""

    level = "char"

    def split(self, text: str) -> list[str]:
        return list(text)

    def spell(self, tokens: Iterable[str]) -> Iterator[str]:
        return ("\ufffd" if token == UNKNOWN else token for token in tokens)

    def count(self, text: str) -> Counter[str]:
        counts: Counter[str] = Counter()
        for start in range(0, len(text), 1 << 20):
            tally = np.bincount(_code_points(text[start : start + (1 << 20)]))
            counts.update({chr(code): int(tally[code]) for code in np.flatnonzero(tally)})
        return counts

    def _look_up(self, text: str, unknown: Counter[str]) -> np.ndarray:
        if len(text) < 4 * len(self):  # too short to be worth a table
            return super()._look_up(text, unknown)
        codes = _code_points(text)
        table = np.full(codes.max() + 1, -1, np.int32)
        for token, index in self.ids.items():
            if token != UNKNOWN and ord(token) < len(table):
                table[ord(token)] = index
        ids = table[codes]
        unknown.update(map(chr, codes[ids < 0].tolist()))
        return ids


def _code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
