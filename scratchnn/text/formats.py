"""What kind of file a document is."""

import re

from scratchnn.errors import InputError
from scratchnn.text.files import Document

MARKUP = {  # how each begins
    "SubRip or WebVTT subtitles": r"WEBVTT|\d+\s+\d\d:\d\d:\d\d[,.]\d+ +-->",
    "RTF": r"\{\\rtf",
    "HTML": r"(?:<!--.*?-->\s*|<\?xml.*?>\s*)?<(?:!doctype html|html|head|body|div|p|table)[\s>]",
    "XML": r"<\?xml",
}


def _is_named(document: Document, *suffixes: str) -> bool:
    return document.name.lower().removesuffix(".gz").endswith(suffixes)


def is_json(document: Document) -> bool:
    begins_so = re.match(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', document.text)
    return bool(begins_so) or _is_named(document, ".json", ".jsonl", ".ndjson")


def is_table(document: Document) -> bool:
    return _is_named(document, ".csv", ".tsv") or is_json(document)


def refuse_markup(document: Document, advice: str = "") -> None:
    """A model would learn the timestamps and the tags."""
    for name, beginning in MARKUP.items():
        if re.match(rf"\s*(?:{beginning})", document.text[:2000], re.IGNORECASE | re.DOTALL):
            raise InputError(f"{document.name} is {name}: save its text alone{advice}")
