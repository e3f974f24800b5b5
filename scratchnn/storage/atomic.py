"""Replacing a file so that an interruption leaves the old one or the new one, never half of one."""

import os
from pathlib import Path


def write_atomically(path: str | Path, content: bytes) -> None:
    target = Path(path)
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        with open(partial, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from error
    finally:
        partial.unlink(missing_ok=True)
