"""The arithmetic chapter's files: question_answer lines, or a table with those two columns."""

import re
from collections.abc import Sequence

from scratchnn.errors import InputError
from scratchnn.text.files import Document
from scratchnn.text.formats import is_json, is_table, refuse_other_formats
from scratchnn.text.rows import Row, has_tabs
from scratchnn.text.tables import read_columns

type Pair = tuple[str, str]  # a question and its answer

SEPARATOR = "_"
MAX_LINE_LENGTH = 1000  # every example is padded to the longest, so one long line costs them all


def questions_in(documents: list[Document], columns: Sequence[str] | None = None) -> list[Pair]:
    """Read a table, or lines such as `16+75  _91  `. Padding is left as it is."""
    pairs = []
    for document in documents:
        refuse_other_formats(document)
        if columns or _is_in_columns(document):
            rows = read_columns(document, 2, columns, numbers=True).rows
        else:
            rows = _cut(document)
        for number, cells in rows:
            where, line = f"{document.name}, line {number}", SEPARATOR.join(cells)
            if len(line) > MAX_LINE_LENGTH:
                raise InputError(
                    f"{where}: {len(line):,} characters; the limit is {MAX_LINE_LENGTH:,}"
                )
            if len(cells) > 2:
                raise InputError(
                    f"{where}: {line[:40]!r} has several {SEPARATOR!r}, so the answer could begin "
                    "at any of them. Give two columns: put a tab between each question and its "
                    "answer, or save the file as .csv"
                )
            if len(cells) < 2 or not all(map(str.strip, cells)):
                raise InputError(
                    f"{where}: expected question_answer, such as 16+75_91, but found {line[:40]!r}"
                )
            pairs.append((cells[0], cells[1]))
    if not pairs:
        raise InputError(f"{documents[0].name} has no question_answer lines")
    return pairs


def _cut(document: Document) -> list[Row]:
    lines = enumerate(document.text.split("\n"), 1)
    rows = [Row(number, line.split(SEPARATOR)) for number, line in lines if line.strip()]
    has_header = rows and [cell.strip().lower() for cell in rows[0].cells] == ["question", "answer"]
    return rows[1:] if has_header else rows


def _is_in_columns(document: Document) -> bool:
    rows = _cut(document) if is_table(document) or has_tabs(document.text) else []
    if is_json(document) or not all(len(row.cells) == 2 for row in rows):
        return True
    if is_table(document) and rows and all(re.search("[,;\t]", "".join(row.cells)) for row in rows):
        raise InputError(
            f"{document.name} could be cut at its _ or at its columns: "
            "give --columns 1 2, or name it .txt"
        )
    return False
