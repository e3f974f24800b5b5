"""Stopping a sample where a reader would."""

import re
from collections.abc import Iterable, Iterator

from scratchnn.text.sentences import ABBREVIATION

ENOUGH = 400  # characters
AT_MOST = 4 * ENOUGH  # for a model that never ends a sentence or a line

_CLOSED = "[\"'”’」』)]*$"


def to_a_sentence_end(pieces: Iterable[str], prompt: str = "") -> Iterator[str]:
    """ENOUGH of the pieces, and then the rest of that sentence; failing that, of a line."""
    text = prompt = prompt[-AT_MOST:]
    for piece in pieces:
        length = len(text) - len(prompt)
        if length >= ENOUGH and _is_an_end(text, piece):
            return
        if length >= AT_MOST or (length >= 2 * ENOUGH and piece.startswith("\n")):
            return
        if text or not piece.isspace():  # with no prompt, it does not begin with a blank line
            text += piece
            yield piece


def _is_an_end(text: str, following: str) -> bool:
    line = text.rpartition("\n")[2]
    if following.startswith("\n"):
        return not line or bool(re.search(f"[.!?…。！？]{_CLOSED}", line))
    opened = sum(map(line.count, "“「")) - sum(map(line.count, "”」")) + line.count('"') % 2
    # Not at ! or ?, for "Stop!" may go on with: he cried.
    is_a_stop = line.endswith("。") or (following[:1] == " " and re.search(rf"\.{_CLOSED}", line))
    return bool(is_a_stop) and opened <= 0 and not ABBREVIATION.search(line[-8:])
