"""The corpora that are known by name (dataset/catalogue.json), and their download cache."""

import json
import os
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

lazy import pooch

from scratchnn.errors import InputError
from scratchnn.notices import notify
from scratchnn.shipped import corpus_path
from scratchnn.text.files import MAX_BYTES, Document, read_documents, without_notes

ALIASES = {"aozora": "aozorabunko"}


def entries() -> dict[str, Any]:
    return json.loads(corpus_path("catalogue.json").read_text("utf-8"))


def open_sources(sources: Sequence[str | Path], kind: str, encoding: str) -> list[Document]:
    """The documents of paths and catalogue names. Only a name that is no path is downloaded."""
    documents, aligned = [], kind == "pairs"
    for source in without_notes(list(map(str, sources))):
        name, _, item = source.lower().partition(":")
        name, known = ALIASES.get(name, name), entries()
        if source and Path(source).exists():
            documents += read_documents(source, encoding, aligned)
        elif name in known and known[name]["kind"] == kind:
            for path in fetch(name, item):
                documents += read_documents(path, known[name].get("encoding", "utf-8"), aligned)
        else:
            names = ", ".join(name for name, entry in known.items() if entry["kind"] == kind)
            raise InputError(f"{source}: No such file, and not one of the catalogue's {names}")
    return documents


def fetch(name: str, item: str = "") -> list[Path]:
    """A corpus's files, downloaded if the cache lacks them. `item` picks a book or a language."""
    entry = entries()[name]
    if item and not re.fullmatch(entry.get("others", ""), item):
        example = f", such as {name}:{next(iter(entry['items']))}" if "others" in entry else ""
        raise InputError(f"there is no {name}:{item}. Give {name} alone{example}")
    folder = Path(os.environ.get("SCRATCHNN_DATA") or pooch.os_cache("scratchnn")) / name
    items = {item: None} if item else entry["items"]
    return [_retrieve(entry["url"].format(k), sha, folder, entry) for k, sha in items.items()]


def _retrieve(url: str, sha256: str | None, folder: Path, entry: dict[str, Any]) -> Path:
    path = folder / url.rpartition("/")[2]

    def download(url: str, partial: str, _: Any, *, check_only: Any = None) -> None:
        """pooch moves `partial` into the cache only if this returns and the checksum is right."""
        notify(f"downloading {url} to {path}")
        headers = {"User-Agent": "Mozilla/5.0 (compatible; scratchnn)"}
        pooch.HTTPDownloader(headers=headers, chunk_size=1 << 16)(url, partial, None)
        with open(partial, "rb") as file:
            content = file.read(min(os.path.getsize(partial), MAX_BYTES))
        if re.match(rb"(?i)\W*<(!doctype|html|head|body|\?xml)", content):
            raise ValueError("the server sent a web page in its place")
        is_cut = path.suffix == ".zip" and not zipfile.is_zipfile(partial)
        if is_cut or not content or entry.get("last_words", "").encode() not in content:
            raise ValueError("what came is not the whole file")

    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(url, sha256, path.name, folder, downloader=download))
    except (OSError, ValueError) as error:  # the errors of requests are OSErrors
        reason = "its checksum is wrong" if "SHA256" in str(error) else str(error)
        raise InputError(
            f"could not download {url}: {reason}\nTo supply it by hand, save it as {path}, "
            "or give the path of a copy to --data"
        ) from error
