"""Text as lengths of time: 845 days, 2.3y, 1 year 3 months, 36:30:00 or P845D."""

import re

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.times.units import DAYS_IN, conversion

# Each spelling's unit, and its length in that unit.
_SPELLINGS = {
    "years?|yrs?|y|jahren?|ans?|a[nñ]os?|ann[oi]|jaar": ("years", 1.0),
    "months?|mths?|mons?|mos?|m|monate?|mois|mes(?:es|[ei])?|maand(?:en)?": ("months", 1.0),
    "weeks?|wks?|w|wochen?|semaines?|semanas?": ("weeks", 1.0),
    "days?|d|tage?|jours?|d[ií]as?|giorn[oi]|dag(?:en)?": ("days", 1.0),
    "hours?|hrs?|h": ("hours", 1.0),
    "minutes?|mins?": ("hours", 1 / 60),
    "seconds?|secs?": ("hours", 1 / 3600),
}
TIME_WORD = "|".join(_SPELLINGS)

_PART = re.compile(rf"(-?\d[\d.,]*?) ?({TIME_WORD})(?![a-z])\.?,? ?(?:and )?")
_CLOCK = re.compile(r"\+?(\d+):(\d\d):(\d\d(?:\.\d+)?)$")
_ISO_CLOCK = re.compile(r"t(?:(\d+)h)?(?:(\d+)m)?(?:([\d.]+)s)?$")
_ENDLESS = {"inf": np.inf, "-inf": -np.inf, "0": 0.0}


def unit_of(word: str) -> tuple[str | None, float]:
    """The unit of time that a word stands for, if any, and the word's length in that unit."""
    found = (meaning for spellings, meaning in _SPELLINGS.items() if re.fullmatch(rf"(?:{spellings})\.?", word))
    return next(found, (None, 1.0))


def look_like_durations(labels: list[str]) -> bool:
    return any(_parts(label, ".") for label in labels[:200])


def amounts(labels: list[str], mark: str) -> tuple[Floats, str]:
    """Each label in the shortest unit that any has, or NaN if it is no duration. `mark` is the decimal mark."""
    parsed = [_parts(label, mark) for label in labels]
    used = {unit for parts in parsed for amount, unit in parts if amount}
    shortest = min(used, key=DAYS_IN.__getitem__, default="days")
    values = np.array([_ENDLESS.get(label.casefold(), np.nan) for label in labels])
    for k, parts in enumerate(parsed):
        if parts:
            values[k] = sum(amount * conversion(unit, shortest) for amount, unit in parts)
    return values, shortest


def _parts(label: str, mark: str) -> list[tuple[float, str]]:
    text = label.casefold()
    clock = (_ISO_CLOCK if text.startswith("p") else _CLOCK).search(text)
    text = text[: clock.start() if clock else None].removeprefix("p")
    if _PART.sub("", text):
        return []
    parts = []
    thousands = "." if mark == "," else ","
    for digits, word in _PART.findall(text):
        if not re.fullmatch(rf"-?\d+(?:[{thousands}]\d{{3}})*(?:[{mark}]\d*)?", digits):
            return []
        unit, share = unit_of(word)
        parts.append((float(digits.replace(thousands, "").replace(mark, ".")) * share, str(unit)))
    if clock:
        hours, minutes, seconds = (float(number or 0) for number in clock.groups())
        parts.append((hours + minutes / 60 + seconds / 3600, "hours"))
    return parts
