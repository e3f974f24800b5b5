"""Dates as people write them, to be put in ISO form."""

from datetime import date

import numpy as np

from scratchnn.text.readers import Pair

# Spelled out because strftime's names follow the locale.
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def spell(day: date, style: int) -> str:
    month = MONTHS[day.month - 1]
    return [
        f"{day.month}/{day.day}/{day.year % 100:02}",
        f"{month[:3]} {day.day}, {day.year}",
        f"{month} {day.day}, {day.year}",
        f"{WEEKDAYS[day.weekday()]}, {month} {day.day}, {day.year}",
    ][style]


def dates(
    count: int, rng: np.random.Generator, years: tuple[int, int] = (1950, 2049)
) -> list[Pair]:
    """Different spellings, in three letter cases. Within a century, 9/27/94 has one meaning."""
    first, last = date(years[0], 1, 1).toordinal(), date(years[1], 12, 31).toordinal()
    answers: dict[str, str] = {}
    while len(answers) < count:
        draws = rng.integers([first, 0, 0], [last + 1, 4, 3], size=(count - len(answers), 3))
        for ordinal, style, case in draws.tolist():
            day = date.fromordinal(ordinal)
            text = spell(day, style)
            answers[(text, text.lower(), text.upper())[case]] = day.isoformat()
    return list(answers.items())
