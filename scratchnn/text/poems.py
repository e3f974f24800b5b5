"""What writing haiku needs to know about English, and about the poems that a model learned from."""

import functools
import hashlib
import re
from dataclasses import dataclass

from scratchnn.shipped import corpus_path

WORD = re.compile(r"\w+(?:['’]\w+)*")
MAX_LINE = 80  # characters, in a text that is taken to be short poems


@functools.cache
def dictionary() -> dict[str, int]:
    rows = (line.split() for line in corpus_path("syllables.txt").read_text("utf-8").splitlines())
    return {word: int(row[0]) for row in rows if row[0] != "#" for word in row[1:]}


def syllables(word: str) -> int | None:
    """By the CMU Pronouncing Dictionary's first pronunciation; None if it has none."""
    return dictionary().get(word.lower().replace("’", "'"))


def syllables_by_line(poem: str) -> list[int | None]:
    counts = [[syllables(word) or 0 for word in WORD.findall(line)] for line in poem.split("\n")]
    return [sum(line) if all(line) else None for line in counts]


def split_poems(text: str) -> list[str]:
    """The poems, if the text is short poems with blank lines between them; otherwise none."""

    def stanzas(part: str) -> list[str]:
        lines = "\n".join(" ".join(line.split()) for line in part.split("\n"))
        return re.split(r"\n\n+", lines.strip())

    sample = [stanza.split("\n") for stanza in stanzas(text[:100_000])]
    short = sum(len(lines) == 3 and max(map(len, lines)) <= MAX_LINE for lines in sample)
    return stanzas(text) if len(sample) >= 10 and short > 0.7 * len(sample) else []


def _digest(line: str) -> str:
    words = " ".join(WORD.findall(line.casefold()))
    return hashlib.sha256(words.encode(errors="replace")).hexdigest()[:10]


@dataclass
class Poems:
    """Kept in the model file. The lines are hashed: enough to know a copy, not to list them."""

    words: list[str]  # those in the dictionary, as the poems spell them
    lines: list[str]

    @classmethod
    def of(cls, text: str) -> Poems:
        # The dictionary also has letters and abbreviations, such as "b" and "mr".
        spoken = (word for word in set(WORD.findall(text)) if re.search("(?i)[aeiouy]", word))
        words = [w for w in spoken if syllables(w) and (len(w) > 1 or w in "aAiIO")]
        return cls(sorted(words), sorted({_digest(line) for line in text.split("\n") if line}))

    @functools.cached_property
    def _known(self) -> set[str]:
        return set(self.lines)

    def count_copies(self, lines: list[str]) -> int:
        return sum(_digest(line) in self._known for line in lines)
