"""What the words in a table's header mean."""

import re
from collections.abc import Sequence

from scratchnn.text.rows import Row

ENGLISH = {"english", "en", "eng", "anglais"}
LANGUAGES = ENGLISH | {
    *("french", "français", "francais", "fr", "fra", "german", "deutsch", "de", "deu"),
    *("spanish", "español", "es", "spa", "italian", "it", "ita", "portuguese", "pt", "por"),
    *("japanese", "ja", "jpn", "chinese", "zh", "cmn", "korean", "ko", "kor", "dutch", "nl"),
    *("russian", "ru", "rus", "arabic", "ar", "hindi", "hi", "turkish", "tr", "polish", "pl"),
}
TEXTS = {
    *("text", "texts", "content", "body", "sentence", "sentences", "quote", "quotes", "lyrics"),
    *("poem", "poems", "haiku", "haikus", "verse", "verses", "stanza", "stanzas"),
    *("word", "words", "phrase", "name", "names", "title", "titles"),
}
PAIRS = {  # what is read, and what is written. Beside any other word, "source" may mean a book
    *(("source", "target"), ("src", "tgt"), ("src", "trg"), ("question", "answer")),
    *(("input", "output"), ("input", "target"), ("original", "translation")),
    *(("prompt", "completion"), ("prompt", "response"), ("front", "back")),
}
SIDES = {word for pair in PAIRS for word in pair}
HEADINGS = LANGUAGES | TEXTS | SIDES


def meaning(cell: str) -> str:
    """The one word that counts: "english" for EnglishText. It is "" if any word is not known."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z][a-z]{3})", " ", cell.rpartition(".")[2])
    words = re.findall(r"[^\W\d_]+", spaced.casefold())
    if not HEADINGS.issuperset(words) or _is_a_sentence(cell):
        return ""
    return min(words, key=lambda word: (word in TEXTS, word in SIDES), default="")


def named_columns(names: list[str], count: int) -> list[int]:
    """The columns that the header picks out, if it does so in just one way."""
    words = list(enumerate(map(meaning, names)))
    if count == 1:
        found = [[k] for k, word in words if word in TEXTS - {"name", "names", "title", "titles"}]
    else:
        found = [[j, k] for j, a in words for k, b in words if (a, b) in PAIRS]
        found += [[j, k] for j, a in words for k, b in words[j + 1 :] if {a, b} <= LANGUAGES]
    rivals = [word for _, word in words if word] if count == 2 else found
    return found[0] if len(found) == 1 and len(rivals) == count else []


def find_header(rows: list[Row], count: int, columns: Sequence[str]) -> int | None:
    """The index of the header among the first rows. Only a title may stand above it."""
    asked_for = {column.casefold() for column in columns if not column.isdigit()}
    below_a_title = True  # as against rows that could be data
    for index, (_, cells) in enumerate(rows[:5]):
        filled, below = list(filter(None, cells)), [row.cells for row in rows[index + 1 :][:200]]
        if asked_for & {cell.casefold() for cell in cells}:
            return index
        if len(filled) > 1 and any(map(_is_a_sentence, cells)):
            return None
        known = [word for word in map(meaning, cells) if word]
        is_plain = len(filled) >= count and {"english", "source", "target"} & set(known)
        if below and len(filled) >= min(len(list(filter(None, below[0]))), 2):
            if len(known) >= count and (below_a_title or index == 1):
                return None if cells[0] and cells[0] == below[0][0] else index
            if below_a_title and (is_plain or _heads_numbers(cells, below)):
                return index
        below_a_title &= len(filled) == 1
    return None


def _is_a_sentence(cell: str) -> bool:
    return cell.endswith((".", "!", "?", "。"))


def _heads_numbers(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row with no digit stands above a column that has digits in every row."""
    has_digit = re.compile(r"\d").search
    return (
        len(below) >= 5
        and not any(map(has_digit, cells))
        and any(all(map(has_digit, column)) for column in zip(*below, strict=False))
    )
