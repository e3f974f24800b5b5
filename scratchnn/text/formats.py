"""What kind of file a document is."""

import itertools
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


def _is_tagged(document: Document) -> bool:
    """Whether it has one token on each line, followed by a tag such as O, B-PER or NOUN."""
    rows = [line.split() for line in document.text[:20_000].split("\n")[:-1]]
    tags = [row[-1] for row in rows if row]
    if not all(2 <= len(row) <= 4 for row in rows if row):
        return False
    spans = sum(tag.startswith(("B-", "I-", "E-", "S-")) and len(tag) > 2 for tag in tags)
    full_stops = sum(row[:1] == ["."] and not below for row, below in itertools.pairwise(rows))
    return (0 < spans == len(tags) - tags.count("O") and "O" in tags) or full_stops > 1


def is_a_chat(document: Document) -> bool:
    turn = r'\[\s*\{[^{}]*"(role|from)"\s*:\s*"(system|user|assistant|human|gpt)"'
    return is_json(document) and bool(re.search(turn, document.text[:20_000], re.IGNORECASE))


def refuse_other_formats(document: Document, advice: str = "") -> None:
    """Refuse a format that looks like text or a table, but would teach a model the wrong thing."""
    for name, beginning in MARKUP.items():
        if re.match(rf"\s*(?:{beginning})", document.text[:2000], re.IGNORECASE | re.DOTALL):
            raise InputError(f"{document.name} is {name}: save its text alone{advice}")
    if _is_named(document, ".conll", ".conllu") or _is_tagged(document):
        raise InputError(
            f"{document.name} is in the CoNLL format, with one token and its tag on each line. "
            f"Write each sentence on one line, with any tags after a tab{advice}"
        )
    if is_a_chat(document):
        raise InputError(
            f"{document.name} holds conversations in a chat format, as lists of messages with "
            f"roles. Only a chat model can learn from those (charlm train --init hf:NAME --lora). "
            f"For any other, save the text alone{advice}"
        )
