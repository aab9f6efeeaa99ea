"""Units of time."""

from typing import Literal

TimeUnit = Literal["hours", "days", "weeks", "months", "years"]

DAYS_IN = {"hours": 1 / 24, "days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}


def conversion(source: str, target: str) -> float:
    """What a time in `source` units is multiplied by to give `target` units."""
    return DAYS_IN[source] / DAYS_IN[target]
