"""Sentences to translate: tidying them, the tutorials' cleaning, and cutting up a line."""

import re
import unicodedata
from collections.abc import Callable

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u00ad\ufeff"))
_STRAIGHT = str.maketrans("’‘“”", "''\"\"")
_GAP = re.compile(r"(?<=[.!?…])[\"”»]?\s+(?=[\"“«¿¡]?\s?(\w))|(?<=[。！？])(?=[^」』！？])")
_ABBREVIATION = re.compile(r"\b(?:Mrs?|Ms|Dr|St|Mt|Prof|Jr|Sr|vs|Mme|[A-HJ-Z]|\w\.\w)\.$")


def tidy(text: str) -> str:
    """Accents composed, invisible characters gone, and every kind of space made one space."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_INVISIBLE)
    return " ".join(text.split())


def straight_quotes(text: str) -> str:
    return text if text.isascii() else text.translate(_STRAIGHT)


def _lower(text: str) -> str:
    """As published for small_vocab: lower case, and all punctuation but ' turned into spaces."""
    kept = (" " if unicodedata.category(c)[0] in "PS" and c != "'" else c for c in text.lower())
    return tidy("".join(kept))


def _plain(text: str) -> str:
    """The classic tutorial's: lower case, and no punctuation, digits or accents."""
    letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", tidy(text).lower()))
    return tidy("".join(c for c in letters if c == " " or unicodedata.category(c)[0] in "LM"))


CLEANINGS: dict[str, Callable[[str], str]] = {"none": tidy, "lower": _lower, "plain": _plain}


def split_sentences(line: str) -> list[str]:
    """Cut after . ! or ? where a capital follows, but not after Mr. and the like."""
    sentences, start = [], 0
    for gap in _GAP.finditer(line):
        ending = line[max(start, gap.start() - 8) : gap.start()]
        if gap[1] is None or (gap[1].isupper() and not _ABBREVIATION.search(ending)):
            sentences.append(line[start : gap.end()].strip())
            start = gap.end()
    return [*sentences, line[start:].strip()]
