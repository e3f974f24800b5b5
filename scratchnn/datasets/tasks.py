"""The arithmetic chapter's tasks: where questions come from, and how they are split."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scratchnn.datasets import dates, square_roots, sums
from scratchnn.errors import InputError
from scratchnn.text.readers import Pair

MIN_QUESTIONS = 10
MAX_VALID = 1000


@dataclass(frozen=True)
class Task:
    generate: Callable[[int, np.random.Generator], list[Pair]]
    examples: int  # by default
    max_examples: int
    widths: tuple[int, int]  # of a question and of an answer
    tidy: Callable[[str], str] = str  # writes a question as training did, or refuses it
    padding: str = " "
    shows_work: bool = False  # only what follows the answer's last "=" counts

    def pairs(self, count: int | None = None, seed: int = 0) -> list[Pair]:
        count = self.examples if count is None else count
        if count > self.max_examples:
            raise InputError(f"this task has at most {self.max_examples:,} examples, not {count:,}")
        return self.generate(count, np.random.default_rng(seed))


_ROOTS = square_roots.LIMIT

TASKS = {
    "add": Task(sums.additions, 50_000, sums.MAX_ADDITIONS, (7, 4), sums.tidy_addition),
    "addsub": Task(
        sums.additions_and_subtractions,
        20_000,
        20_000,
        (5, 5),
        sums.tidy_addition_or_subtraction,
        padding="0",
    ),
    "sqrt": Task(square_roots.square_roots, _ROOTS, _ROOTS, (5, 5), square_roots.tidy_number),
    "sqrt-work": Task(
        square_roots.worked_square_roots,
        _ROOTS,
        _ROOTS,
        (5, 0),
        square_roots.tidy_number,
        shows_work=True,
    ),
    "date": Task(dates.dates, 50_000, 300_000, (29, 10)),
}


class Splits(NamedTuple):
    train: list[Pair]
    valid: list[Pair]  # chooses the best epoch
    test: list[Pair]  # chooses nothing


def split_pairs(
    pairs: Sequence[Pair], seed: int = 0, test_share: float = 0.1, max_test: int | None = None
) -> Splits:
    """That share of the questions to test, and a tenth (at most MAX_VALID) to validate.

    A question that comes more than once stays within one split.
    """
    groups: dict[str, list[Pair]] = {}
    for pair in pairs:
        groups.setdefault(pair[0], []).append(pair)
    if len(groups) < MIN_QUESTIONS:
        raise InputError(
            f"{len(groups)} different questions or sources are too few to split into training, "
            f"validation and test sets: at least {MIN_QUESTIONS} are needed. They are what comes "
            "first in a line, before its _ or other separator"
        )
    listed = list(groups.values())
    order = np.random.default_rng([seed, 1]).permutation(len(listed))
    tests = min(max(int(len(listed) * test_share), 1), max_test or len(listed))
    test, valid, train = np.split(order, [tests, tests + min(len(listed) // 10, MAX_VALID)])
    return Splits(
        *([pair for k in part.tolist() for pair in listed[k]] for part in (train, valid, test))
    )
