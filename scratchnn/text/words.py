"""Words as tokens. A line end is the token <eos>, as in the Penn Treebank."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from scratchnn.errors import InputError
from scratchnn.text.tokenizer import UNKNOWN, Tokenizer

END = "<eos>"
OPENING, CLOSING = "([{“‘«¿¡$", ".,!?;:)]}”’»%…"


@functools.cache
def _word_pattern(any_script: bool) -> re.Pattern[str]:
    """A word, or one mark. An apostrophe, a hyphen or a number's point may be inside a word."""
    marks, inner = OPENING + CLOSING + "\"'—–*_/-", "'’-"
    if any_script:
        marks += "".join(c for c in map(chr, range(128, 1 << 16)) if _category(c)[0] == "P")
        inner = "·‐‑׳״" + inner
    letters = rf"[^\s{re.escape(marks)}]+"
    return re.compile(rf"{letters}(?:(?:[{inner}]|(?<=\d)[.,:](?=\d)){letters})*|--|\S")


def _category(token: str) -> str:
    return unicodedata.category(token) if len(token) == 1 and not token.isascii() else "--"


class Words(Tokenizer):
    """Punctuation is split off, unless the text is `spaced`: cut into tokens already.

    With `any_script`, that covers all of Unicode's punctuation, and in a spaced text also the
    marks that are stuck to a word in a way that the vocabulary does not know.
    """

    level = "word"
    line_end = END

    def __init__(
        self, tokens: Sequence[str] = (), spaced: bool = False, any_script: bool = False
    ) -> None:
        super().__init__(tokens)
        self.spaced, self.any_script = spaced, any_script

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"spaced": self.spaced, "any_script": self.any_script}

    def split(self, text: str) -> list[str]:
        text, pattern = text.replace("\n", f" {END} "), _word_pattern(self.any_script)
        if not self.spaced:
            return pattern.findall(text)
        if not (self.any_script and self.ids):
            return text.split()
        tokens: list[str] = []
        for word in text.split():
            parts = [word] if word in self.ids else pattern.findall(word)
            tokens += parts if any(part in self.ids for part in parts) else [word]
        return tokens

    def spell(self, tokens: Iterable[str]) -> Iterator[str]:
        joins_next, closing_quote = True, ""
        for token in tokens:
            opens = token in OPENING or _category(token) in ("Ps", "Pi")
            closes = not opens and (token in CLOSING or _category(token) in ("Pe", "Pf", "Po"))
            if token == closing_quote:
                opens, closes, closing_quote = False, True, ""
            elif token in ('"', "„"):
                opens, closing_quote = True, token.replace("„", "“")
            if token == END:
                yield "\n"
                joins_next, closing_quote = True, ""
            else:
                yield token if joins_next or (closes and not self.spaced) else f" {token}"
                joins_next = opens and not self.spaced


class JapaneseWords(Tokenizer):
    """Janome finds the words. <eos> stands for 。 and is written as one, with a line end."""

    level = "japanese"
    line_end = END

    def split(self, text: str) -> list[str]:
        return list(_segment(text))

    def spell(self, tokens: Iterable[str]) -> Iterator[str]:
        return ("。\n" if token == END else token for token in tokens)


@functools.lru_cache(maxsize=8)  # a text is split to count its words, and again to number them
def _segment(text: str) -> tuple[str, ...]:
    tokens: list[str] = []
    for part in re.split(r"(。\n?|\s)", text):
        if part.startswith("。"):
            tokens.append(END)
        elif part:
            tokens += [part] if part.isspace() else _segmenter().tokenize(part, wakati=True)
    return tuple(tokens)


@functools.cache
def _segmenter() -> Any:
    try:
        from janome.tokenizer import Tokenizer as Segmenter
    except ImportError as error:
        raise InputError("Japanese words need a segmenter: pip install janome") from error
    return Segmenter(wakati=True)


def is_japanese(text: str) -> bool:
    """Whether much of it has kana. The rest may be its translation."""
    stretches = [text[k : k + 30] for k in range(0, len(text), len(text) // 1000 + 30)]
    return sum(bool(re.search("[\u3041-\u30ff]", s)) for s in stretches) > len(stretches) / 8


def has_no_spaces(text: str) -> bool:
    """As Japanese, Chinese and Thai have none between words."""
    others = len(text) - len(text.encode("ascii", "ignore"))
    return others > len(text) / 2 and text.count(" ") < len(text) / 20


def has_unspaced_words(text: str) -> bool:
    """Whether a good part of it is Chinese, Thai or the like, with its words run together."""
    sample = text[:100_000] + text[-100_000:]
    runs = re.findall("[\u3400-\u9fff]{4,}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{12,}", sample)
    return sum(map(len, runs)) > len(sample) / 12


def is_spaced(text: str) -> bool:
    """Whether someone has cut the text into tokens already."""
    return text.count(UNKNOWN) > len(text) / 2000 or text.count(" .\n") > text.count("\n") / 2
