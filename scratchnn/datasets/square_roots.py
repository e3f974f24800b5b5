"""Square roots to four significant digits, with or without the working."""

import math
import re

import numpy as np

from scratchnn.errors import InputError
from scratchnn.text.readers import Pair

LIMIT = 50_000


def square_root(n: int) -> str:
    return f"{math.sqrt(n):.4g}"


def working(n: int) -> str:
    raise NotImplementedError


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
