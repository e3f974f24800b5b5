"""NumPy's elementwise functions for a vector of floats, made of additions and multiplications."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

ROUNDER = 1.5 * 2**23  # adding this rounds a float to a whole number, and leaves it in the low bits
LN2_HIGH = 355 / 512  # so few bits that its multiples are exact
LN2_LOW = math.log(2) - LN2_HIGH

# tanh(x) = x P(x²) / Q(x²), by a least-squares fit from 0 to 8
TANH_P = (1.52303398e-08, 2.18946068e-05, 0.00357159469, 0.134444952, 0.999999994)
TANH_Q = (8.5224151e-07, 0.000341128656, 0.0261644303, 0.467778225, 1.0)


def _polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    """The highest power comes first."""
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


def _clip(x: Any, low: float, high: float) -> Any:
    return x.code.most(x.code.least(x, high), low)


def tanh(x: Any) -> Any:
    x = _clip(x, -9, 9)
    square = x * x
    return _clip(x * _polynomial(square, TANH_P) / _polynomial(square, TANH_Q), -1, 1)


def exp(x: Any) -> Any:
    """With x = n ln 2 + r, exp(x) is 2ⁿ exp(r), and r is small enough for a Taylor series."""
    code, x = x.code, x.code.least(x, 89)
    rounded = x * (1 / math.log(2)) + ROUNDER
    n = rounded - ROUNDER
    r = x - n * LN2_HIGH - n * LN2_LOW
    half_power = ((rounded.to(code.integers) + 126) << 23).to(code.vector)  # the bits of 2ⁿ⁻¹
    y = _polynomial(r, [2 / math.factorial(k) for k in range(6, -1, -1)]) * half_power
    return code.select(x < -86.5, 0, y)


def log(x: Any) -> Any:
    """With x = 2ⁿ m and s = (m - 1) / (m + 1), log(x) is n ln 2 + 2 (s + s³/3 + s⁵/5 + …)."""
    code, is_tiny = x.code, x < 2.0**-126
    bits = code.select(is_tiny, x * 2**23, x).to(code.integers)
    n = (bits - 0x3F3504F3) >> 23  # those are the bits of √½, so m is between that and √2
    m, n = (bits - (n << 23)).to(code.vector), n.to(code.vector, "sitofp")
    s = (m - 1) / (m + 1)
    y = s * _polynomial(s * s, [2 / k for k in (9, 7, 5, 3, 1)])
    y = code.select(is_tiny, n - 23, n) * math.log(2) + y
    y = code.select(x > 0, y, code.select(x == 0, x.like(-math.inf), math.nan))
    return code.select(x == math.inf, x, y)


def _builtin(name: str) -> Callable[[Any], Any]:
    return lambda x: x.code.call(x.kind, f"llvm.{name}.v{x.code.lanes}f32", x)


def _as_number(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: a.code.select(compare(a, b), a.like(1), 0)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": lambda x: x * -1,
    "square": lambda x: x * x,
    "absolute": _builtin("fabs"),
    "sqrt": _builtin("sqrt"),
    "exp": exp,
    "log": log,
    "tanh": tanh,
    "maximum": lambda a, b: a.code.select(b != b, b, a.code.most(a, b)),  # NaN wins, as in NumPy
    "minimum": lambda a, b: a.code.select(b != b, b, a.code.least(a, b)),
    "where": lambda condition, a, b: a.code.select(condition != 0, a, b),
    "greater": _as_number(operator.gt),
    "less": _as_number(operator.lt),
    "greater_equal": _as_number(operator.ge),
    "less_equal": _as_number(operator.le),
}
