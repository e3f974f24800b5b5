"""Sentences to translate: tidying them, the tutorials' cleaning, and cutting up a line."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

# Emoji, arrows and the like
PICTURE = "[‼⁉©®™\u2190-\u2bff\U0001f000-\U0001faff\ufe0f\u200d\u20e3]"
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u00ad\ufeff"))
_STRAIGHT = str.maketrans("’‘“”", "''\"\"")
_GAP = re.compile(
    rf"(?<=[.!?…])[\"”»]?(?: ?{PICTURE}){{0,20}}\s+(?=[\"“«¿¡]?\s?(\w))"
    r"|(?<=[。！？])(?=[^」』！？])"
)
ABBREVIATION = re.compile(r"\b(?:(?i:Mrs?|Ms|Dr|St|Mt|Prof|Jr|Sr|vs|Mme)|[A-HJ-Z]|\w\.\w|\d\d?)\.$")
_ATTACHED = re.compile(r"(?<=\w)(?=[.,;:!?]+(?:\s|$))")


def tidy(text: str) -> str:
    """Accents composed, invisible characters gone, and every kind of space made one space."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def straight_quotes(text: str) -> str:
    return text if text.isascii() else text.translate(_STRAIGHT)


def plainer(character: str) -> str:
    """What a typewriter would give for it: a straight quote, two hyphens, no accent."""
    parts = unicodedata.normalize("NFKD", straight_quotes(character))
    return re.sub("[\u0300-\u036f]", "", re.sub("[—–―]", "--", parts))


def lower_case(text: str) -> str:
    return text.replace("İ", "i").lower()  # `lower` alone keeps the dot, as a second character


def _lower(text: str) -> str:
    """As published for small_vocab: lower case, and all punctuation but ' turned into spaces."""
    text = lower_case(straight_quotes(tidy(text)))
    kept = (" " if unicodedata.category(c)[0] in "PS" and c != "'" else c for c in text)
    return tidy("".join(kept))


def _plain(text: str) -> str:
    """The classic tutorial's: lower case, and no punctuation, digits or accents."""
    letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", tidy(text).lower()))
    return tidy("".join(c for c in letters if c == " " or unicodedata.category(c)[0] in "LM"))


CLEANINGS: dict[str, Callable[[str], str]] = {"none": tidy, "lower": _lower, "plain": _plain}


def split_sentences(line: str, unbroken: Collection[str] = (), typed: bool = False) -> list[str]:
    """Cut after . ! or ? where a capital follows; but not after Mr., 4. or an `unbroken` word.

    A line that was `typed` with no capitals at all is cut without them.
    """
    sentences, start, has_no_capitals = [], 0, typed and line.islower()
    for gap in _GAP.finditer(line):
        word = _last_word(line[max(start, gap.start() - 40) : gap.start()])
        opens = (
            gap[1] is None
            or gap[1].isupper()
            or (has_no_capitals and word[-2:-1].isalnum() and word != "etc.")
        )
        is_an_end = gap[1] is None or (opens and not ABBREVIATION.search(word))
        if is_an_end and word not in unbroken:
            sentences.append(line[start : gap.end()].strip())
            start = gap.end()
    return [*sentences, line[start:].strip()]


def without_pictures(sentence: str) -> tuple[str, str, str]:
    """The emoji that it begins with, the sentence itself, and those that it ends with."""
    edge = re.compile(f"(?:{PICTURE} ?)*")
    start = len(edge.findall(sentence)[0])
    stop = len(sentence) - len(edge.findall(sentence[start:][::-1])[0])
    return sentence[:start], sentence[start:stop], sentence[stop:]


def _last_word(text: str) -> str:
    return text.rpartition(" ")[2]


@dataclass
class SourceStyle:
    """How the training sources were written. Every source is put into that form to be read."""

    lower: bool = False  # they had no capitals
    spaced: bool = False  # they had a space before punctuation
    whole_lines: bool = False  # many had several sentences, so a line is not cut up
    unbroken: list[str] = field(default_factory=list)  # words, such as "bzw.", that end no sentence

    @classmethod
    def of(cls, sources: Sequence[str]) -> SourceStyle:
        cut = [split_sentences(tidy(source)) for source in sources]
        inside = Counter(_last_word(part) for parts in cut for part in parts[:-1])
        at_the_end = Counter(_last_word(parts[-1]) for parts in cut)
        whole_lines = sum(len(parts) > 1 for parts in cut) > len(cut) / 10
        return cls(
            lower="".join(sources).islower(),
            spaced=sum(source.rstrip().endswith(" .") for source in sources) > len(sources) / 2,
            whole_lines=whole_lines,
            unbroken=[] if whole_lines else sorted(w for w in inside if not at_the_end[w]),
        )

    def apply(self, source: str) -> str:
        source = straight_quotes(tidy(source))
        source = lower_case(source) if self.lower else source
        return _ATTACHED.sub(" ", source) if self.spaced else source
