"""Words as tokens. A line end is the token <eos>, as in the Penn Treebank."""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from scratchnn.errors import InputError
from scratchnn.text.tokenizer import UNKNOWN, Tokenizer

END = "<eos>"
OPENING, CLOSING = "([{“‘«¿¡$", ".,!?;:)]}”’»%…"
_LETTERS = rf"[^\s{re.escape(OPENING + CLOSING)}\"'—–*_/-]+"
WORD = re.compile(rf"{_LETTERS}(?:(?:['’-]|(?<=\d)[.,:](?=\d)){_LETTERS})*|--|\S")


class Words(Tokenizer):
    """Punctuation is split off, unless the text is `spaced`: cut into tokens already."""

    level = "word"
    line_end = END

    def __init__(self, tokens: Sequence[str] = (), spaced: bool = False) -> None:
        super().__init__(tokens)
        self.spaced = spaced

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"spaced": self.spaced}

    def split(self, text: str) -> list[str]:
        text = text.replace("\n", f" {END} ")
        return text.split() if self.spaced else WORD.findall(text)

    def spell(self, tokens: Iterable[str]) -> Iterator[str]:
        joins_next, in_quotes = True, False
        for token in tokens:
            opens, closes = token in OPENING, token in CLOSING
            if token == '"':
                opens, closes, in_quotes = not in_quotes, in_quotes, not in_quotes
            if token == END:
                yield "\n"
                joins_next, in_quotes = True, False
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


def is_spaced(text: str) -> bool:
    """Whether someone has cut the text into tokens already."""
    return text.count(UNKNOWN) > len(text) / 2000 or text.count(" .\n") > text.count("\n") / 2
