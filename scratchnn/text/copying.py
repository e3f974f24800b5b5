"""Copying: a name or a number gets through translation by never being shown to the model.

    the source        Kevin has 855 stamps.
    the model reads   ❶ has ① stamps.
    and writes        ❶ a ① timbres.
    the translation   Kevin a 855 timbres.

In training, what both sides have in common is given a mark on both. So the model learns where a
mark belongs, and nothing of what it stands for (after Luong and others, 2015).
"""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from scratchnn.text.sentences import lower_case

WORD_MARKS, NUMBER_MARKS = "❶❷❸❹", "①②③④"
MARKS = WORD_MARKS + NUMBER_MARKS
_MARK = re.compile(f"[{MARKS}]")


class Piece(NamedTuple):
    """A stretch of a source."""

    text: str
    marks: str = ""  # those that may stand for it; none, if it is to be translated


type Copies = list[tuple[str, str]]  # each mark in a source, with the text that it stands for


def with_marks(pieces: Iterable[Piece], first: int = 0) -> tuple[str, Copies]:
    """Marks are handed out in turn, from the `first`. A long list uses each more than once."""
    shown, copies, used = [], [], Counter[str]()
    for text, marks in pieces:
        if marks:
            copies.append((marks[(first + used[marks]) % len(marks)], text))
            used[marks] += 1
        shown.append(copies[-1][0] if marks else text)
    return "".join(shown), copies


def pair_with_marks(pieces: Iterable[Piece], target: str, first: int = 0) -> tuple[str, str]:
    """For training. A piece that the target does not have stays as it is."""
    kept, rest, places = [], target, []
    for piece in pieces:
        if found := piece.marks and find(piece.text, rest):
            start, stop = found
            rest = rest[:start] + "\0" * (stop - start) + rest[stop:]
            places.append(found)
        kept.append(piece if found else Piece(piece.text))
    source, copies = with_marks(kept, first)
    for (start, stop), (mark, _) in sorted(zip(places, copies, strict=True), reverse=True):
        target = target[:start] + mark + target[stop:]
    return source, target


def find(text: str, target: str) -> tuple[int, int] | None:
    """Its start and stop: in any letter case, and not as a part of a longer word or number."""
    text, target, start = lower_case(text), lower_case(target), -1
    goes_on = str.isdigit if text[0].isdigit() else str.islower
    while (start := target.find(text, start + 1)) >= 0:
        stop = start + len(text)
        if not (goes_on(target[start - 1 : start]) or goes_on(target[stop : stop + 1])):
            return start, stop
    return None


def restored(translation: str, copies: Copies) -> tuple[str, int]:
    """With the marks replaced; and the number of slips. A mark that the model made up is left
    out, and what it forgot is put at the end."""
    waiting, slips = list(copies), 0

    def original(mark: re.Match[str]) -> str:
        nonlocal slips
        for index, (candidate, _) in enumerate(waiting):
            if candidate == mark[0]:
                return waiting.pop(index)[1]
        slips += 1
        return next((text for candidate, text in copies if candidate == mark[0]), "")

    text = _MARK.sub(original, translation)
    return " ".join([*text.split(), *(text for _, text in waiting)]), slips + len(waiting)
