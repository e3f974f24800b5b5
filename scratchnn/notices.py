"""Telling the user things. Results go to standard output; notices go to standard error."""

import sys
from collections.abc import Iterable

lazy from tqdm import tqdm


def in_a_notebook() -> bool:
    return "ipykernel" in sys.modules


def notify(text: str) -> None:
    """Print a notice, above the progress bar if there is one."""
    if sys.stderr.isatty():
        tqdm.write(text, file=sys.stderr)
    else:
        print(text, file=sys.stderr, flush=True)


def some(items: Iterable[object], most: int = 10) -> str:
    """The first few of them, quoted, for a message."""
    shown = [repr(item[:40] if isinstance(item, str) else item) for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if shown[most:] else "")
