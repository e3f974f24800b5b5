"""Tables as people save them: cut into cells, and the wanted columns found among them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from scratchnn.errors import InputError
from scratchnn.notices import notify
from scratchnn.text.files import Document

FIRST = {"source", "src", "input", "question", "original"}
SECOND = {"target", "tgt", "trg", "output", "answer", "translation"}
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
}
FILLERS = {"word", "words", "phrase", "language", "lang"}
HEADINGS = FIRST | SECOND | LANGUAGES | TEXTS


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_columns(document: Document, count: int, columns: Sequence[str] | None = None) -> list[Row]:
    """The cells of the `count` columns that hold text: 1 or 2. `columns` are names or numbers."""
    name, rows = document.name, _rows(document, count)
    header, rows = _split_header(rows, count, columns or ())
    if not rows:
        raise InputError(f"{name} has no rows of text")
    if header:
        notify(f"{name}: line {header.line} is a header" + _title_note(document, header))
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    names = [cell.casefold() for cell in header.cells] if header else []
    if columns:
        chosen = [_find(column, names, max(width, len(names)), name) for column in columns]
    else:
        chosen = _choose(rows, width, count, names, name)

    usual = max(Counter(_last_filled(row.cells) for row in rows).most_common(1)[0][0], *chosen)
    for line, cells in rows:  # a stray separator or a missing one would shift text to another cell
        is_shifted = len(cells) > max(width, len(names)) and _last_filled(cells) > usual
        if len(cells) <= max(chosen) or is_shifted:
            hint = "If it is a title, delete it" if line == rows[0].line else "Check its separators"
            raise InputError(
                f"{name}, line {line}: {len(cells)} cell(s) where {max(width, max(chosen) + 1)} "
                f"were expected, in {' | '.join(cells)[:60]!r}. {hint}"
            )
    return [Row(line, [cells[k] for k in chosen]) for line, cells in rows]


def _last_filled(cells: list[str]) -> int:
    return max(k for k, cell in enumerate(cells) if cell)


def _title_note(document: Document, header: Row) -> str:
    above = "".join(document.text.split("\n", header.line - 1)[:-1])
    return ", and what is above it a title" if above.strip(" \t,;") else ""


def _rows(document: Document, count: int) -> list[Row]:
    """The rows that are not blank, cut at the separator that gives most of them one width."""
    lines = [line for line in document.text[:200_000].split("\n") if line.strip()]
    if not lines:
        raise InputError(f"{document.name} is empty")
    if sum("\t" in line for line in lines) > len(lines) / 2:
        return _tab_separated(document.text)
    readings: list[tuple[float, list[Row]]] = []
    failure, has_one_heading = None, count == 1 and lines[0].strip('" ').casefold() in TEXTS
    for separator in ",;\t":
        try:
            rows = _parse(document.text, separator)
        except InputError as error:
            failure = failure or InputError(f"{document.name}, {error}")
            continue
        widths = Counter(len(row.cells) for row in rows)
        width, agreeing = widths.most_common(1)[0] if rows else (1, 0)
        if width > 1 and has_one_heading and len(rows[0].cells) == 1:
            continue  # the separator is just part of the text
        if width > 1 and agreeing > len(rows) / 2 and (count > 1 or agreeing >= len(rows) - 2):
            readings.append((agreeing / len(rows), rows))
        elif count == 1 and set(widths) == {1}:
            readings.append((0, rows))
    if not readings:
        if failure:
            raise failure
        raise InputError(
            f"{document.name} has no columns: separate them by tabs, commas or semicolons"
        )
    readings.sort(key=lambda reading: -reading[0])
    if len(readings) > 1 and readings[0][0] == readings[1][0] > 0:
        raise InputError(f"{document.name} could be cut at commas or at semicolons: use tabs")
    return readings[0][1]


def _parse(text: str, separator: str, *, strip: bool = True) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=strip, strict=True)
    rows, line = [], 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                rows.append(Row(line, [cell.strip() for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: check its quotation marks ({error})") from error
    return rows


def _tab_separated(text: str) -> list[Row]:
    """Quotation marks are text, as in Tatoeba, unless they can only be a spreadsheet's."""
    quoted_cell = re.compile(r'(?<![^\t\n])"((?:[^"\t]|"")*)"(?![^\t\n])')
    insides, others = quoted_cell.findall(text), quoted_cell.sub("", text)
    had_to_be = any('""' in inside or "\n" in inside for inside in insides)
    if insides and '"' not in others and (had_to_be or not re.search(r"[^\s\d]", others)):
        return _parse(text, "\t", strip=False)
    return [
        Row(number, [cell.strip() for cell in line.split("\t")])
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip()
    ]


def _meaning(cell: str) -> set[str]:
    """The words of a cell, if they are all such as headers use."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z][a-z]{3})", " ", cell)  # as in EnglishSentence
    words = set(re.findall(r"[^\W\d_]+", spaced.casefold())) - FILLERS
    return words if words <= HEADINGS and not _is_a_sentence(cell) else set()


def _is_a_sentence(cell: str) -> bool:
    return cell.endswith((".", "!", "?", "。"))


def _split_header(
    rows: list[Row], count: int, columns: Sequence[str]
) -> tuple[Row | None, list[Row]]:
    """A header is known by its words. A few rows that hold no sentences may be a title above it."""
    named = {column.casefold() for column in columns if not column.isdigit()}
    below_a_title = True  # as against rows that could be data
    for index, (_, cells) in enumerate(rows[:5]):
        meanings, filled = list(filter(None, map(_meaning, cells))), list(filter(None, cells))
        is_likely = len(filled) >= count and not any(map(_is_a_sentence, cells))
        is_likely &= below_a_title and any(m & {"english", "source", "target"} for m in meanings)
        if named & {cell.casefold() for cell in cells} or is_likely:
            return rows[index], rows[index + 1 :]
        if len(meanings) >= count and (below_a_title or (index == 1 and count > 1)):
            return rows[index], rows[index + 1 :]
        below_a_title &= len(filled) == 1
        if len(filled) > 1 and any(map(_is_a_sentence, cells)):
            break
    return None, rows


def _find(column: str, names: list[str], width: int, file: str) -> int:
    if column.casefold() in names:
        return names.index(column.casefold())
    if column.isdecimal() and 1 <= int(column) <= width:
        return int(column) - 1
    raise InputError(f"{file} has no column {column!r}: give a header's name, or 1 to {width}")


def _choose(rows: list[Row], width: int, count: int, names: list[str], file: str) -> list[int]:
    def headed(words: set[str]) -> list[int]:
        return [k for k, name in enumerate(names) if _meaning(name) & words]

    if count == 1 and len(headed(TEXTS)) == 1:
        return headed(TEXTS)
    if count == 2 and len(headed(LANGUAGES)) == 2:
        return _english_first(headed(LANGUAGES), names, file)
    if count == 2 and len(headed(FIRST)) == len(headed(SECOND)) == 1:
        return headed(FIRST) + headed(SECOND)

    values = [{row.cells[k] for row in rows if k < len(row.cells)} - {""} for k in range(width)]
    filled = [k for k in range(width) if values[k]]
    texts = [k for k in filled if len(values[k]) > 1 and not _are_labels(values[k])]
    chosen = texts if len(texts) >= count else filled
    if len(chosen) < count or (len(chosen) > count and (count == 1 or names or texts != chosen)):
        raise InputError(
            f"{file} has {len(chosen)} column(s) of text, and {count} are needed: see --columns"
        )
    if len(filled) > count:
        used = " and ".join(str(k + 1) for k in chosen[:count])
        notify(f"{file}: reading column {used} of {width}; --columns chooses others")
    return _english_first(chosen[:count], names, file)


def _english_first(chosen: list[int], names: list[str], file: str) -> list[int]:
    """Translating into English is as likely as a table saved the other way round, so ask."""
    if any(_meaning(names[k]) & ENGLISH for k in chosen[1:] if k < len(names)):
        raise InputError(
            f"{file}: its columns ({', '.join(names)}) could be read either way round: "
            "name the source and the target with --columns"
        )
    return chosen


def _are_labels(cells: set[str]) -> bool:
    """Row numbers, identifiers or dates, under a heading perhaps."""
    return sum(not re.fullmatch(r"[A-Za-z_#-]*\d[\w./:-]*", cell) for cell in cells) <= 1
