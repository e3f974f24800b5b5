"""The book's loader for question_answer files."""

import functools
from collections.abc import Callable
from pathlib import Path

import numpy as np

from scratchnn.datasets.dates import dates
from scratchnn.datasets.tasks import MIN_QUESTIONS, TASKS
from scratchnn.errors import InputError
from scratchnn.text.files import read_documents
from scratchnn.text.fixed_width import FixedWidth, characters_in
from scratchnn.text.readers import SEPARATOR, Pair, questions_in

type Split = tuple[np.ndarray, np.ndarray]

# What stands in for the book's files: the task, its generator, and the order in which the book's
# file numbers its characters, so that weights trained on that file still fit.
_GENERATED: dict[str, tuple[str, Callable[..., list[Pair]], str]] = {
    "addition.txt": ("add", TASKS["add"].generate, "16+75 _920384"),
    "sqroot.txt": ("sqrt", TASKS["sqrt"].generate, ""),
    "date.txt": (
        "date",
        functools.partial(dates, years=(1970, 2017)),
        "septmbr 27,194_-0Aug38/TUESDYPMBR5JN6ailOcoGFynCWdILjHvhVfw",
    ),
}

_characters = ""


def load_data(
    file_name: str | Path = "addition.txt", seed: int | None = 1984
) -> tuple[Split, Split]:
    """(x_train, t_train), (x_test, t_test): ids, shuffled, with the last tenth held out.

    Each t begins with "_". Where there is no such file, the three names above are generated.
    """
    global _characters
    if str(file_name) in _GENERATED and not Path(file_name).exists():
        name, generate, known = _GENERATED[str(file_name)]
        pairs = generate(TASKS[name].examples, np.random.default_rng(0))
        widths = TASKS[name].widths
    else:
        pairs, known = questions_in(read_documents(file_name)), ""
        widths = max(len(q) for q, _ in pairs), max(len(a) for _, a in pairs)
    if len(pairs) < MIN_QUESTIONS:
        raise InputError(f"{file_name} has {len(pairs)} lines, too few to hold out a tenth")

    lines = (q.ljust(widths[0]) + SEPARATOR + a.ljust(widths[1]) for q, a in pairs)
    _characters = characters_in([known, *lines])
    x = FixedWidth(_characters, widths[0]).encode([q for q, _ in pairs])
    t = FixedWidth(_characters, widths[1], start=SEPARATOR).encode([a for _, a in pairs])

    order = np.random.RandomState(seed).permutation(len(x))
    train, test = np.split(order, [len(x) - len(x) // 10])
    return (x[train], t[train]), (x[test], t[test])


def get_vocab() -> tuple[dict[str, int], dict[int, str]]:
    """char_to_id and id_to_char, for the last file loaded."""
    return {c: i for i, c in enumerate(_characters)}, dict(enumerate(_characters))
