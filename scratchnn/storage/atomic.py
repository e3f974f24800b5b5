"""Replacing a file so that an interruption leaves the old one or the new one, never half of one."""

import os
import time
from collections.abc import Callable
from pathlib import Path

PAUSES = (0.05, 0.1, 0.2, 0.5, 1, 2, 4)  # seconds


def write_atomically(path: str | Path, content: bytes | Callable[[Path], None]) -> None:
    """`content` may be a function that writes a file."""
    target = Path(path)
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(b"" if callable(content) else content)
        if callable(content):
            mode = partial.stat().st_mode
            content(partial)
            partial.chmod(mode)
        with open(partial, "r+b") as file:
            os.fsync(file.fileno())
        _replace(partial, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from error
    finally:
        partial.unlink(missing_ok=True)


def _replace(partial: Path, target: Path) -> None:
    """Windows refuses while another program, such as a virus scanner, has either file open."""
    for pause in PAUSES:
        try:
            os.replace(partial, target)
            return
        except PermissionError:
            time.sleep(pause)
    os.replace(partial, target)
