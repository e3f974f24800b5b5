"""Machine code that is kept on disk, so that the next run does not have to compile it again.

The processor would run a damaged file without complaint, and crash or give wrong numbers. So each
file ends with a checksum, and a file whose checksum is wrong is compiled again.
"""

import contextlib
import hashlib
import importlib.util
import sys
from pathlib import Path

from scratchnn.storage.atomic import write_atomically

FOLDER = Path(importlib.util.cache_from_source(__file__)).parent  # Python's own __pycache__
MAX_FILES = 2000  # each has a few kilobytes, and one model needs less than a hundred
CHECKSUM_BYTES = 32


def _checksum(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()


def read(name: str) -> bytes | None:
    """Return the code that was saved under this name, or None if it is missing or damaged."""
    try:
        content = (FOLDER / f"{name}.o").read_bytes()
    except OSError:
        return None
    code, checksum = content[:-CHECKSUM_BYTES], content[-CHECKSUM_BYTES:]
    return code if checksum == _checksum(name, code) else None


def write(name: str, code: bytes) -> None:
    """Save the code if the folder can be written to. A full cache loses its older half."""
    if sys.dont_write_bytecode:
        return
    with contextlib.suppress(OSError):
        FOLDER.mkdir(parents=True, exist_ok=True)
        files = list(FOLDER.glob("*.o"))
        if len(files) >= MAX_FILES:
            for path in sorted(files, key=lambda path: path.stat().st_mtime)[: -MAX_FILES // 2]:
                path.unlink(missing_ok=True)
        write_atomically(FOLDER / f"{name}.o", code + _checksum(name, code))
