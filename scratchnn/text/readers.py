"""Reading users' files."""

import io
import unicodedata
from pathlib import Path

from scratchnn.errors import InputError

Pair = tuple[str, str]  # a question and its answer

SEPARATOR = "_"
MAX_LINE_LENGTH = 1000  # every example is padded to the longest, so one long line costs them all


def read_lines(path: str | Path, encoding: str = "utf-8") -> list[tuple[int, str]]:
    """The lines that are not blank, each with its number, and with accents composed."""
    try:
        text = Path(path).read_bytes().decode(encoding)
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not {encoding} (at byte {error.start}): save it as UTF-8, "
            "or name its encoding with --encoding"
        ) from error
    except LookupError as error:
        raise InputError(f"there is no encoding called {encoding!r}") from error
    lines = io.StringIO(unicodedata.normalize("NFC", text.removeprefix("\ufeff")), newline=None)
    return [(number, line.rstrip("\n")) for number, line in enumerate(lines, 1) if line.strip()]


def read_questions(path: str | Path, encoding: str = "utf-8") -> list[Pair]:
    """Lines such as `16+75  _91  `, cut at the first `_`. Padding is left as it is."""
    pairs = []
    for index, (number, line) in enumerate(read_lines(path, encoding)):
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(
                f"{path}, line {number}: {len(line):,} characters; the limit is {MAX_LINE_LENGTH:,}"
            )
        question, _, answer = line.partition(SEPARATOR)
        if not question.strip() or not answer.strip() or "\0" in line:
            raise InputError(
                f"{path}, line {number}: expected question_answer, such as 16+75_91, "
                f"but found {line[:40]!r}"
            )
        is_header = index == 0 and "".join(line.lower().split()) == "question_answer"
        if not is_header:
            pairs.append((question, answer))
    if not pairs:
        raise InputError(f"{path} has no question_answer lines")
    return pairs
