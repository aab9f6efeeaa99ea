"""Units of time, and lengths of time that carry one."""

import math
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from survtrack.core.errors import InputError, suggestion

TimeUnit = Literal["hours", "days", "weeks", "months", "years"]

DAYS_IN = {"hours": 1 / 24, "days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}


def conversion(source: str, target: str) -> float:
    """What a time in `source` units is multiplied by to give `target` units."""
    for unit in (source, target):
        if unit not in DAYS_IN:
            raise InputError(f"{unit!r} is no unit of time. {suggestion(unit, list(DAYS_IN))}")
    return DAYS_IN[source] / DAYS_IN[target]


def amount_and_unit(duration: Any) -> tuple[float, str | None]:
    """Reads 12, "12", "12 months" and "12m" alike. A bare number has no unit."""
    parts = re.fullmatch(r"(\d*\.?\d+(?:e[+-]?\d+)?)\s*([a-z]*)", str(duration).strip().lower())
    if parts and 0 < float(parts[1]) < math.inf:
        if not parts[2]:
            return float(parts[1]), None
        for unit in DAYS_IN:
            if unit.startswith(parts[2]):
                return float(parts[1]), unit
    raise InputError(f"{duration!r} is no length of time. Write one above 0, such as '12 months' or '5 years'")


def _spelled_out(duration: Any) -> float | str:
    amount, unit = amount_and_unit(duration)
    return f"{amount:.15g} {unit}" if unit else amount


# Text such as "12 months", or a number in the outcome's own unit.
Duration = Annotated[float | str, BeforeValidator(_spelled_out)]


def in_unit(durations: Iterable[float | str], target: str | None) -> list[float]:
    """Each duration as a number of `target` units."""
    times = []
    for duration in durations:
        amount, unit = amount_and_unit(duration)
        if unit and target not in DAYS_IN:
            raise InputError(
                f"{duration!r} cannot be placed, since the outcome's unit of time is unknown. Give --time-unit "
                f"(in Python, `unit=`) as one of {', '.join(DAYS_IN)}."
            )
        times.append(amount * conversion(unit, target) if unit and target else amount)
    return times
