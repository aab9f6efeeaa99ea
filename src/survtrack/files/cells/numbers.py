"""Text as numbers, with either decimal mark."""

import re
from dataclasses import dataclass

import numpy as np

from survtrack.core.arrays import Flags, Floats
from survtrack.files.cells.durations import TIME_WORD

# These can be levels of a category, but not values of a number.
NO_NUMBER = frozenset({"none", "nd", "n.d.", "n/d", "not done", "not measured", "not assessed", "x"})

_TYPOGRAPHY = str.maketrans(
    {0x2212: "-", 0x2013: "-", 0x2019: "'", 0x2264: "<", 0x2265: ">"} | {0xFF01 + k: 0x21 + k for k in range(94)}
)
_SWAP_MARKS = str.maketrans(".,", ",.")
_NUMBER = re.compile(
    r"[+-]?(?:(?:[1-9]\d{0,2}(?:[, ']\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|[+-]?inf(?:inity)?", re.IGNORECASE
)
# After a space, any word is a unit. Without one it must be a known unit, since 3a and 1st are labels.
_MEASURE = r"[kdcm\u00b5\u03bcunpf]?(?:m|g|l|mol|eq|i?u|gy|pa|hz|v)|mmhg|bpm|lbs?|oz|cc|in|ft|\u00b0[cf]?"
_UNIT = rf" ?%| [^\W\d_][^\d]*| ?(?:{_MEASURE}|{TIME_WORD})[23\u00b2\u00b3]?(?:/\S+)?"
_PARTS = re.compile(rf"([<>]=? ?)?([+-]?[\d.,][\d.,' ]*?)(\+)?({_UNIT})?", re.IGNORECASE)
_TRUTH = {"true": 1.0, "false": 0.0}


@dataclass(frozen=True, eq=False)
class Readings:
    """What each text is worth if the decimal mark is a point, and if it is a comma. NaN where it is no number.

    `bounded` marks texts like >1700 and 90+, and `units` holds what follows the number, as in 65 years.
    """

    point: Floats
    comma: Floats
    bounded: Flags
    units: list[str]

    @property
    def is_number(self) -> Flags:
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    @property
    def ambiguous(self) -> Flags:
        """Like 1,234: a number either way, but not the same one."""
        return (self.point < self.comma) | (self.point > self.comma)

    @property
    def votes(self) -> tuple[int, int]:
        """How many texts are numbers only with a point, and only with a comma."""
        return int((np.isnan(self.comma) & self.is_number).sum()), int((np.isnan(self.point) & self.is_number).sum())

    def values(self, mark: str) -> Floats:
        return self.comma if mark == "," else self.point


def readings(texts: list[str]) -> Readings:
    point, comma, bounded, units = zip(*map(_read, texts), strict=True) if texts else ((),) * 4
    return Readings(np.array(point, float), np.array(comma, float), np.array(bounded, bool), list(units))


def winning_mark(votes: tuple[int, int]) -> str | None:
    return None if not any(votes) else "," if votes[1] > votes[0] else "."


def _read(text: str) -> tuple[float, float, bool, str]:
    if not text.isascii():
        text = text.translate(_TYPOGRAPHY)
    if (truth := _TRUTH.get(text.lower())) is not None:
        return truth, truth, False, ""
    parts = _PARTS.fullmatch(text)
    before, digits, after, unit = parts.groups() if parts else (None, text, None, None)
    return _value(digits), _value(digits.translate(_SWAP_MARKS)), bool(before or after), (unit or "").strip().lower()


def _value(text: str) -> float:
    return float(text.replace(",", "").replace(" ", "").replace("'", "")) if _NUMBER.fullmatch(text) else np.nan
