"""Additions and subtractions."""

import re

import numpy as np

from scratchnn.errors import InputError
from scratchnn.text.readers import Pair

MAX_ADDITIONS = 1000 * 1001 // 2


def additions(count: int, rng: np.random.Generator) -> list[Pair]:
    """Sums of numbers of one to three digits. Of a+b and b+a, at most one is given.

    Each operand is drawn with one, two or three digits equally often, and repeats are dropped.
    """
    chance = sum((np.arange(1000) < 10**digits) / 10**digits for digits in (1, 2, 3))
    small, large = np.triu_indices(1000)
    weights = np.take(chance, small) * np.take(chance, large)
    chosen = rng.choice(len(small), count, replace=False, p=weights / weights.sum())
    operands = rng.permuted(np.stack([small[chosen], large[chosen]], axis=1), axis=1)
    return [(f"{a}+{b}", str(a + b)) for a, b in operands.tolist()]


def additions_and_subtractions(count: int, rng: np.random.Generator) -> list[Pair]:
    """Of the 20,000 sums and differences of numbers from 0 to 99."""
    pairs = [(f"{a}+{b}", str(a + b)) for a in range(100) for b in range(100)]
    pairs += [(f"{a}-{b}", str(a - b)) for a in range(100) for b in range(100)]
    return [pairs[index] for index in rng.permutation(len(pairs))[:count]]


def _tidy(question: str, pattern: str, expected: str) -> str:
    match = re.fullmatch(pattern, question)
    if not match:
        raise InputError(f"cannot read {question[:40]!r}: this model knows only {expected}")
    return "".join(match.groups())


def tidy_addition(question: str) -> str:
    pattern = r"0*([0-9]{1,3})\s*(\+)\s*0*([0-9]{1,3})"
    return _tidy(question, pattern, "the sum of two whole numbers from 0 to 999, such as 57+5")


def tidy_addition_or_subtraction(question: str) -> str:
    pattern = r"0*([0-9]{1,2})\s*([+-])\s*0*([0-9]{1,2})"
    return _tidy(
        question, pattern, "sums and differences of whole numbers from 0 to 99, such as 7-52"
    )
