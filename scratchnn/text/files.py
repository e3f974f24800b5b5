"""From a file, folder, zip or gzip to text. Every chapter reads through here.

Archives are read in memory: no member is ever written to disk.
"""

import contextlib
import gzip
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from scratchnn.errors import InputError
from scratchnn.notices import notify, some

MAX_BYTES = 1_000_000_000  # in one file, folder or archive, unpacked
NOT_TEXT = re.compile(
    r"\.(png|jpe?g|gif|webp|svg|ico|mp[34]|wav|mov|pdf|epub|docx?|xlsx?|pptx?|od[ts]|db|pyc|pkl|np[yz]"
    r"|safetensors|tar|tar\.gz|tgz|bz2|xz|7z|rar)$",
    re.IGNORECASE,
)
NOTE = re.compile(
    r"(?i:_about|read_?me|licen[cs]e|copying|changelog)(\..*)?|(README|LICEN.E)[-_].*"
)


class Document(NamedTuple):
    name: str
    text: str  # accents are composed, and lines end in "\n"


def decode(data: bytes, name: str, encoding: str = "utf-8", aligned: bool = False) -> Document:
    """In a text that has line feeds and is `aligned` with another, a lone CR ends no line."""
    advice = "save it as UTF-8, or name its encoding with --encoding (cp932, latin-1, utf-16, ...)"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        raise InputError(f"{name} is not {encoding} (at byte {error.start}): {advice}") from error
    except LookupError as error:
        raise InputError(f"there is no encoding called {encoding!r}") from error
    if "\0" in text:
        raise InputError(f"{name} is not {encoding} text (byte {data.find(0)} is zero): {advice}")
    text = text.removeprefix("\ufeff")
    # Block by block, because normalising takes several times a text's size in memory.
    lone_return = "\r" if aligned and "\n" in text else "\n"
    blocks = [
        unicodedata.normalize("NFC", block).replace("\r\n", "\n").replace("\r", lone_return)
        for block in in_blocks(text)
    ]
    del text
    return Document(name, "".join(blocks))


def in_blocks(text: str, size: int = 1 << 20) -> Iterator[str]:
    """The text in parts of about `size` characters, cut after a line end if there is one near."""
    start = 0
    while start < len(text):
        near = start + size, start + 2 * size
        stop = max(text.find("\n", *near) + 1 or text.find(" ", *near), 0) or near[1]
        yield text[start:stop]
        start = stop


def read_documents(
    path: str | Path, encoding: str = "utf-8", aligned: bool = False
) -> list[Document]:
    """The text files at `path`, in order of name."""
    path, files = Path(path), [Path(path)]
    if path.is_dir():
        inside = {p.relative_to(path).as_posix(): p for p in path.rglob("*")}
        if links := [name for name, p in inside.items() if p.is_symlink() and p.is_dir()]:
            notify(f"{path}: links to folders are not followed: {some(links)}")
        names = [name for name, p in inside.items() if p.is_file()]
        files = [path / name for name in _texts_among(names, path)]
    elif NOT_TEXT.search(path.name):
        raise InputError(f"{path} is not text, a zip or a gzip: unpack it, or save it as text")
    _check_size(sum(map(_unpacked_size, files)), path)
    documents = [document for file in files for document in _read_file(file, encoding, aligned)]
    if not documents:
        raise InputError(f"{path} holds no text files")
    return documents


def _texts_among(names: list[str], where: Path, *archives: str) -> list[str]:
    """Leaves out hidden files, and those whose names say that they are pictures and the like."""
    texts: list[str] = []
    others: list[str] = []
    for name in sorted(names):
        if not any(part.startswith((".", "__MACOSX")) for part in PurePath(name).parts):
            is_text = not (NOT_TEXT.search(name) or name.lower().endswith(archives))
            (texts if is_text else others).append(name)
    if others:
        notify(f"{where}: left out, as they are not text files: {some(others)}")
    return without_notes(texts)


def without_notes(names: list[str]) -> list[str]:
    """A README or a licence is no data, unless there is nothing else."""
    notes = [name for name in names if NOTE.fullmatch(PurePath(name).name)]
    if len(notes) in (0, len(names)):
        return names
    notify(f"left out, as they are notes about the data: {some(notes)}")
    return [name for name in names if name not in notes]


@contextlib.contextmanager
def _unpacking(path: Path) -> Iterator[str]:
    """Gives the file's suffix."""
    try:
        yield path.suffix.lower()
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{path} cannot be unpacked: {error}") from error


def _unpacked_size(path: Path) -> int:
    with _unpacking(path) as suffix:
        if suffix == ".zip":
            with zipfile.ZipFile(path) as archive:  # it never reads past the size that it lists
                return sum(member.file_size for member in archive.infolist())
        if suffix == ".gz":
            with gzip.open(path) as file:
                return file.seek(MAX_BYTES + 1)
        return path.stat().st_size


def _check_size(size: int, path: Path) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path} holds more than the limit of {MAX_BYTES:,} bytes, unpacked")


def _read_file(path: Path, encoding: str, aligned: bool) -> list[Document]:
    with _unpacking(path) as suffix:
        if suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                names = [member.filename for member in archive.infolist() if not member.is_dir()]
                return [
                    decode(archive.read(name), f"{path}/{name}", encoding, aligned)
                    for name in _texts_among(names, path, ".zip", ".gz")
                ]
        data = gzip.decompress(path.read_bytes()) if suffix == ".gz" else path.read_bytes()
        return [decode(data, str(path), encoding, aligned)]
