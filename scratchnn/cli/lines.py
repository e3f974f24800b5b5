"""One line out for each line in, whatever is wrong with some of them."""

import sys
from collections.abc import Callable

from scratchnn.errors import InputError
from scratchnn.notices import notify
from scratchnn.text.files import decode


def input_lines(encoding: str) -> list[str]:
    """All of standard input."""
    text = decode(sys.stdin.buffer.read(), "standard input", encoding, aligned=True).text
    return text.removesuffix("\n").split("\n") if text else []


def answer_lines(
    lines: list[str], check: Callable[[str], object], answer: Callable[[list[str]], list[str]]
) -> None:
    """A line that `check` refuses is named, gets an empty line, and makes the script fail."""
    usable, refused = {}, 0
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                check(line)
                usable[number] = line
            except InputError as error:
                notify(f"error: line {number}: {error}")
                refused += 1
    answers = dict(zip(usable, answer(list(usable.values())), strict=True))
    for number in range(1, len(lines) + 1):
        print(answers.get(number, ""))
    if refused:
        raise InputError(f"{refused:,} of {len(lines):,} lines have no answer")
