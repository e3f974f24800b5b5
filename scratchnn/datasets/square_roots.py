"""Square roots to four significant digits, with or without the working."""

import math
import re

import numpy as np

from scratchnn.errors import InputError
from scratchnn.text.readers import Pair

LIMIT = 50_000


def square_root(n: int) -> str:
    return f"{math.sqrt(n):.4g}"


def _columns(*numbers: int, digits: int) -> str:
    """The numbers' digits in turn, lowest first, as one works down the columns of a subtraction."""
    return "".join(str(number // 10**k % 10) for k in range(digits) for number in numbers)


def working(n: int) -> str:
    """The long-hand square root, in steps small enough to learn. ch_arith/README.md has an example.

    Each subtraction is written as the digits of what is taken away and of what is left.
    """
    while 0 < n < 10_000:
        n *= 100  # this moves only the root's decimal point
    digits = math.isqrt(100 * n)  # the root's first four digits, rounded down
    p, d, e = digits // 100, digits // 10 % 10, digits % 10

    first_rest = n // 100 - p * p
    product = (20 * p + d) * d  # (10p + d)² - (10p)²
    rest = n - (10 * p + d) ** 2

    # Round up if the rest is more than it would be at the halfway point, e + ½: that is, if
    # `margin` is not negative. A negative number is written as its ten's complement, 9…
    large = p * (2 * e + 1)
    small = (20 * d + 2 * e + 1) ** 2 // 400 - d * d
    margin = rest - large - small - 1

    return (
        f"{p:02}{_columns(p * p, first_rest, digits=3)}"
        f"{d}{_columns(product, rest, digits=4)}"
        f"{e}{_columns(small, digits=2)}{_columns(large, margin, digits=3)}"
    )


def _numbers(count: int, rng: np.random.Generator) -> list[int]:
    return sorted(rng.permutation(LIMIT)[:count].tolist())


def square_roots(count: int, rng: np.random.Generator) -> list[Pair]:
    return [(str(n), square_root(n)) for n in _numbers(count, rng)]


def worked_square_roots(count: int, rng: np.random.Generator) -> list[Pair]:
    return [(str(n), f"{working(n)}={square_root(n)}") for n in _numbers(count, rng)]


def tidy_number(question: str) -> str:
    if not re.fullmatch("[0-9]{1,9}", question) or int(question) >= LIMIT:
        expected = f"whole numbers from 0 to {LIMIT - 1}"
        raise InputError(f"cannot read {question[:40]!r}: this model knows only {expected}")
    return str(int(question))
