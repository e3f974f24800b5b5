"""Cutting a table into rows of cells: at tabs, commas or semicolons, or as JSON."""

import csv
import io
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from scratchnn.errors import InputError
from scratchnn.text.files import Document

SETTINGS = re.compile(r"(?:#[a-z ]+:.*\n|sep=.\n)*")  # what Anki and Excel put above a table
QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"\t]|"")*)"(?![^\t\n])')


class Row(NamedTuple):
    line: int
    cells: list[str]


def usual_width(rows: list[Row]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0] if rows else 0


def has_tabs(text: str) -> bool:
    lines = [line for line in text[:200_000].split("\n") if line.strip()]
    return sum("\t" in line for line in lines) > len(lines) / 2


def separated_rows(document: Document) -> list[Row]:
    """The rows that are not blank, cut at the one separator that gives them one width."""
    text = document.text.replace("\r", "\n")
    text = SETTINGS.sub(lambda settings: "\n" * settings[0].count("\n"), text, count=1)
    if has_tabs(text):
        return _tab_separated(document.name, text)
    readings, failure = [], None
    for separator in ",;":
        try:
            rows = parse(document.name, text, separator)
        except InputError as error:
            failure = failure or error
            continue
        width = usual_width(rows)
        agreeing = sum(len(row.cells) == width for row in rows) / max(len(rows), 1)
        readings.append((agreeing if width > 1 else 0, rows))
    readings.sort(key=lambda reading: -reading[0])
    if failure and not (readings and (readings[0][0] or _is_one_column(readings[0][1]))):
        raise failure
    if len(readings) == 2 and readings[0][0] == readings[1][0] > 0:
        raise InputError(f"{document.name} could be cut at commas or at semicolons: use tabs")
    return readings[0][1]


def _is_one_column(rows: list[Row]) -> bool:
    return all(len(row.cells) == 1 and '"' not in row.cells[0] for row in rows)


def parse(name: str, text: str, separator: str) -> list[Row]:
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=separator != "\t", strict=True
    )
    rows, line = [], 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                rows.append(Row(line, [cell.strip() for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: check its quotation marks ({error})") from error
    return rows


def _tab_separated(name: str, text: str) -> list[Row]:
    """Quotation marks are text, as in Tatoeba, unless they are just where a spreadsheet puts them:
    around every cell that has a comma, around those that cannot do without, or around all."""
    insides, others = QUOTED_CELL.findall(text), QUOTED_CELL.sub("", text)
    for_commas = "," not in others and all("," in inside for inside in insides)
    needed = any('""' in inside or "\n" in inside for inside in insides)
    if (
        insides
        and '"' not in others
        and (for_commas or needed or not re.search(r"[^\s\d]", others))
    ):
        return parse(name, text, "\t")
    lines = enumerate(text.split("\n"), 1)
    return [
        Row(k, [cell.strip() for cell in line.split("\t")]) for k, line in lines if line.strip()
    ]


def json_values(document: Document) -> list[Any]:
    """The values in a file of JSON or of JSON Lines."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str)  # numbers stay as they are written
    text, records, place = document.text, [], 0
    try:
        while start := re.compile(r"\S").search(text, place):
            record, place = decoder.raw_decode(text, start.start())
            records.append(record)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{document.name} cannot be read as JSON records: {error}") from error
    return records


def json_rows(document: Document) -> tuple[list[str], list[Row]]:
    """The keys, which name the columns, and a row for each record. `line` counts the records."""
    records = json_values(document)
    try:
        if len(records) == 1:
            records = _records_in(records[0])
        flat = [dict(_flattened(record, "")) for record in records]
    except (ValueError, RecursionError) as error:
        raise InputError(f"{document.name} cannot be read as JSON records: {error}") from error
    keys = list(dict.fromkeys(key for record in flat for key in record))
    if len(keys) > 1000:
        raise InputError(f"{document.name} has {len(keys):,} keys; the limit is 1,000")
    return keys, [Row(k, [row.get(key, "") for key in keys]) for k, row in enumerate(flat, 1)]


def _records_in(value: Any) -> list[Any]:
    """A whole file's one value: a list of records, lists by column, or a dictionary of pairs."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    lists = {key: item for key, item in value.items() if isinstance(item, list)}
    if len(lists) == 1:
        return lists.popitem()[1]
    if lists:
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    return [list(item) for item in value.items()] if len(value) > 2 else [value]


def _flattened(value: Any, key: str) -> Iterator[tuple[str, str]]:
    """{"a": {"b": "c"}} has the cell "c" in the column "a.b"."""
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _flattened(item, f"{key}.{name}" if key else str(name))
    else:
        cell = "" if value is None else value if isinstance(value, str) else json.dumps(value)
        cell = cell.encode(errors="replace").decode().replace("\r\n", "\n")
        yield key, unicodedata.normalize("NFC", cell).strip()
