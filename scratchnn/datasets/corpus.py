"""Running text for a language model: reading it, and holding some of it out."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scratchnn.datasets.catalogue import open_sources
from scratchnn.datasets.roles import by_role
from scratchnn.errors import InputError
from scratchnn.notices import notify, some
from scratchnn.text.cleaning import clean
from scratchnn.text.files import Document
from scratchnn.text.formats import is_table, refuse_other_formats
from scratchnn.text.items import is_a_list, lines_of
from scratchnn.text.poems import split_poems
from scratchnn.text.tables import read_columns

HELD_OUT = 0.05  # for validation, and as much again for the test
MAX_HELD_OUT = 200_000  # characters, for each
MIN_LENGTH = 200
MAX_DOCUMENTS = 20  # up to this many, each gives its own ending to be held out

type Sources = Sequence[str | Path]


class TextSplits(NamedTuple):
    train: str
    valid: str  # chooses the best epoch
    test: str  # chooses nothing


def read_corpus(
    sources: Sources,
    encoding: str = "utf-8",
    raw: bool = False,
    columns: Sequence[str] | None = None,
) -> list[Document]:
    return as_running_text(open_sources(sources, "text", encoding), raw, columns)


def as_running_text(
    opened: Sequence[Document], raw: bool, columns: Sequence[str] | None
) -> list[Document]:
    """Each text ends in one line end. A table's rows become poems or paragraphs."""
    documents = []
    for document in opened:
        if columns or not raw:
            refuse_other_formats(document, ", or give --raw alone to learn the file as it is")
        if columns or (is_table(document) and not raw):
            table = read_columns(document, 1, columns)
            rows = ["\n".join(row.cells).strip() for row in table.rows]
            if not all(rows):
                notify(f"{document.name}: {rows.count(''):,} rows have no text in that column")
            document = Document(document.name, "\n\n".join(filter(None, rows)))
        name, text = document if raw else clean(document)
        if not text or text.isspace():
            notify(f"{name} is empty")
        elif poems := ([] if raw else split_poems(text)):
            documents.append(Document(name, "\n\n".join(poems) + "\n"))
        else:
            documents.append(Document(name, text if raw else _tidied(text)))
    if not documents:
        raise InputError(f"there is no text in {some(document.name for document in opened)}")
    return documents


def _tidied(text: str) -> str:
    """No blank lines at the ends, and nothing on those in between. A tidy text is not copied."""
    text = re.sub(r"\n[ \t]+(?=\n)", "\n", text)
    if re.match(r"[ \t]*\n", text) or not text.endswith("\n") or text.endswith("\n\n"):
        text = re.sub(r"\A[ \t]*\n+", "", text)
        last_line_end = text.find("\n", len(text.rstrip()))
        text = (text if last_line_end < 0 else text[:last_line_end]) + "\n"
    return text


def joined(documents: Sequence[Document]) -> str:
    return "\n".join(document.text for document in documents)


def are_lists(documents: Sequence[Document]) -> bool:
    """Whether the training text has one item a line. Small files may lack the signs."""
    longest = max(documents, key=lambda document: len(document.text))
    return is_a_list(longest.text) and is_a_list("".join(d.text[:20_000] for d in documents))


def split_corpus(
    documents: list[Document],
    valid: Sequence[Document] = (),
    test: Sequence[Document] = (),
    seed: int = 0,
    raw: bool = False,
    items: bool = False,
) -> TextSplits:
    """A split that is not given comes from the end of each text; for poems and for a list of
    `items`, from all over."""
    held_out = {document.text for document in (*valid, *test)}
    if not (documents := [document for document in documents if document.text not in held_out]):
        raise InputError("there is nothing to train on: the data is given as --valid or --test too")
    roles = by_role(documents)
    given = [joined(valid or roles.get("valid", [])), joined(test or roles.get("test", []))]
    texts = [document.text for document in roles["train"]]
    if sum(map(len, texts)) < MIN_LENGTH:
        raise InputError(f"the text is too short to learn from: it needs {MIN_LENGTH} characters")

    gap = "\n"
    if items:
        given = [_shuffled(lines_of(text), gap, seed) for text in given]
        known = set(lines_of("".join(given)))
        listed = [item for text in texts for item in lines_of(text)]
        texts = [_shuffled([item for item in listed if item not in known], gap, seed)]
        if not (kept := texts[0].count(gap)):
            raise InputError("there is nothing to train on: every item is held out too")
        notify(
            f"a list of {kept:,} items (see --no-items); {len(listed) - kept:,} repeats left out"
        )
    elif not raw and all(split_poems(text[:100_000]) for text in texts):
        poems, gap = [poem for text in texts for poem in text.strip().split("\n\n")], "\n\n"
        notify(f"{len(set(poems)):,} poems; {len(poems) - len(set(poems)):,} repeats left out")
        texts = [_shuffled(poems, gap, seed)]
    elif len(texts) > MAX_DOCUMENTS:
        texts = ["\n".join(texts)]

    share = min(HELD_OUT, MAX_HELD_OUT / sum(map(len, texts)))
    stops = [len(text) for text in texts]
    for role in (1, 0):  # the test is the very end, and validation comes before it
        if not given[role]:
            starts = [_cut(t, stop, share, gap) for t, stop in zip(texts, stops, strict=True)]
            given[role] = "".join(t[a:b] for t, a, b in zip(texts, starts, stops, strict=True))
            stops = starts
    train = "".join(text[:stop] for text, stop in zip(texts, stops, strict=True))
    return TextSplits(train, *given)


def _shuffled(parts: list[str], gap: str, seed: int) -> str:
    """Each different part once."""
    different = list(dict.fromkeys(parts))
    return "".join(
        different[k] + gap for k in np.random.default_rng(seed).permutation(len(different))
    )


def _cut(text: str, stop: int, share: float, gap: str) -> int:
    """About `share` of the text before `stop`: after a gap if one is near, or else a space."""
    size = round(share * len(text))
    for mark in (gap, " "):
        place = text.rfind(mark, max(stop - 2 * size, 0), stop - size)
        if place >= 0:
            return place + len(mark)
    return stop - size
