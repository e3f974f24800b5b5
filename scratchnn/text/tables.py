"""Finding the wanted columns of a table. There is one reading or none: a doubt is an error."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from scratchnn.errors import InputError
from scratchnn.notices import notify
from scratchnn.text.files import Document
from scratchnn.text.formats import is_json
from scratchnn.text.headings import ENGLISH, TEXTS, find_header, meaning, named_columns
from scratchnn.text.rows import Row, json_rows, parse, separated_rows, usual_width


class Table(NamedTuple):
    names: list[str]  # of the chosen columns; empty where there is no header
    rows: list[Row]


def read_columns(
    document: Document, count: int, columns: Sequence[str] | None = None, *, numbers: bool = False
) -> Table:
    """`count` columns, 1 or 2. `columns` are their names, or their numbers from 1.

    With `numbers`, a column that counts 1, 2, 3 may be data, and is not passed over.
    """
    file = document.name
    if columns and count == 2 and len(columns) != 2:
        raise InputError("--columns takes two: the one to read, and the one to write")
    names, rows = json_rows(document) if is_json(document) else _rows(document, count, columns)
    if not rows:
        raise InputError(f"{file} has no rows of text")
    width = max(usual_width(rows), len(names))
    names = [*names, *[""] * (width - len(names))]
    fitting = [cells for _, cells in rows if len(cells) <= width]  # the others are checked below
    filled = [k for k in range(width) if any(k < len(cells) and cells[k] for cells in fitting)]
    if len(filled) < count:
        raise InputError(f"{file} has no columns: separate them by tabs, commas or semicolons")

    if columns:
        chosen = [_find(column, names, rows, file) for column in columns]
    else:
        wanted = [k for k in filled if not _is_a_label(rows, k, numbers)]
        chosen = named_columns(names, count) or (filled if len(filled) == count else wanted)
        if len(chosen) != count:
            raise InputError(
                f"{file} has {len(filled)} columns: choose {count} with --columns"
                + _choices(names, rows)
            )
        if count == 2 and meaning(names[chosen[1]]) in ENGLISH:
            raise InputError(
                f"{file} could be read either way round: give --columns the source, then the target"
                + _choices(names, rows)
            )

    last = max(*chosen, *(k for k in filled if _is_often_filled(rows, k)), 0)
    for line, cells in rows:  # a stray separator or a missing one would shift text to another cell
        if len(cells) <= max(chosen) or (len(cells) > width and any(cells[last + 1 :])):
            hint = "If it is a title, delete it" if line == rows[0].line else "Check its separators"
            raise InputError(
                f"{file}, line {line}: {len(cells)} cell(s) where {width} were expected, "
                f"in {' | '.join(cells)[:60]!r}. {hint}"
            )
    if len(filled) > count and not columns:
        notify(f"{file}: reading column {' and '.join(str(k + 1) for k in chosen)} of {width}")
    picked = [Row(line, [cells[k] for k in chosen]) for line, cells in rows]
    return Table([names[k] for k in chosen if names[k]], picked)


def _rows(
    document: Document, count: int, columns: Sequence[str] | None
) -> tuple[list[str], list[Row]]:
    """The header's cells, if there is a header, and the rows below it."""
    first_line = document.text.lstrip().partition("\n")[0]
    if count == 1 and first_line.strip('" ').casefold() in TEXTS:  # one column: commas are text
        rows = parse(document.name, document.text, "\x1f")
    else:
        rows = separated_rows(document)
    index = find_header(rows, count, columns or ())
    if index is None:
        return [], rows
    title = ", and what is above it a title" if index else ""
    notify(f"{document.name}: line {rows[index].line} is a header{title}")
    return rows[index].cells, rows[index + 1 :]


def _is_often_filled(rows: list[Row], k: int) -> bool:
    return sum(any(row.cells[k:]) for row in rows) > len(rows) / 2


def _is_a_label(rows: list[Row], k: int, numbers: bool) -> bool:
    """Whether column k is Tatoeba's credits, or numbers the rows."""
    cells = [row.cells[k] for row in rows if k < len(row.cells)]
    label = "CC-BY .*" if numbers or k > 0 else "CC-BY .*|[0-9]+"
    return all(re.fullmatch(label, cell) for cell in cells)


def _find(column: str, names: list[str], rows: list[Row], file: str) -> int:
    for spelled in (names, [name.rpartition(".")[2] for name in names]):
        found = [k for k, name in enumerate(spelled) if name.casefold() == column.casefold()]
        if len(found) == 1:
            return found[0]
    if column.isdecimal() and 1 <= int(column) <= len(names):
        return int(column) - 1
    raise InputError(f"{file} has no column {column!r}, or two of them:" + _choices(names, rows))


def _choices(names: list[str], rows: list[Row]) -> str:
    example = max(rows[:5], key=lambda row: len(row.cells)).cells
    columns = enumerate(zip(names[:20], example, strict=False), 1)
    return "".join(f"\n  {k}{name and f' ({name})'}: {cell[:50]!r}" for k, (name, cell) in columns)
