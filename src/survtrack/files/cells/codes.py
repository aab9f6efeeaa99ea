"""Numbers that stand for "no value", such as an age of 999."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from survtrack.core.arrays import Floats
from survtrack.files.cells.labels import MISSING

_NINES = [10**digits - less for digits in range(2, 10) for less in (1, 2, 3, 4)]
_REPEATED = [int(digit * count) for digit in "678" for count in range(2, 8)]
_LONG_CODES = [*_NINES, *_REPEATED, 9.99, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99]
USUAL_CODES = np.array([9, *_LONG_CODES, -1, -2, -7, -8, -9, *np.negative(_LONG_CODES)], float)

_NO_ANSWER = re.compile(
    r"refus|declin|(don.?t|do not|doesn.?t) know|^dk\b|unknown|missing|no (answer|response|data)|skip|inapplicable|"
    r"not (answer|appl|ask|ascert|assess|avail|done|known|measur|record|report|stated)",
    re.IGNORECASE,
)
_MANY_VALUES = 10


def far_codes(values: Floats, fewest_rows: int = 1) -> list[float]:
    """The usual codes for a missing value that lie far outside the column's other values."""
    finite = values[np.isfinite(values)]
    if not len(finite) or not (finite.min() in USUAL_CODES or finite.max() in USUAL_CODES):
        return []
    distinct, counts = np.unique(finite, return_counts=True)
    is_code = np.isin(distinct, USUAL_CODES)
    rest = distinct[~is_code]
    if len(rest) < 2:
        return []
    span = rest[-1] - rest[0]
    found = []
    for code, count in zip(distinct[is_code], counts[is_code], strict=True):
        gap = max(code - rest[-1], rest[0] - code)
        # A single value may be a true outlier, and a single digit the end of a short scale.
        spans_away = 3 if count == 1 else 1 if abs(code) < 10 else 0.5
        is_wrong_sign = code < 0 <= rest[0] and len(rest) > _MANY_VALUES and (count > 1 or code <= -7)
        if count >= fewest_rows and (gap > max(spans_away * span, 2) or is_wrong_sign):
            found.append(float(code))
    return found


def by_value_labels(column: pd.Series, labels: Mapping[Any, str]) -> pd.Series:
    """A column whose values all have labels is a category. In any other, a label names a scale's end or a code."""
    column = column.mask(column.isin([value for value, text in labels.items() if text.casefold() in MISSING]))
    plain = column[~column.isin(labels)].dropna()
    if plain.empty:
        return column.map(labels).astype("category")
    return column.mask(column.isin([value for value, text in labels.items() if _is_code(value, text, plain)]))


def _is_code(value: Any, text: str, plain: pd.Series) -> bool:
    if _NO_ANSWER.search(text):
        return True
    # "90 or older" is a value, however far out.
    if isinstance(value, str) or re.match(rf"\D*{value:g}(\+| or | and )", text):
        return False
    low = plain.min()
    high = plain.max()
    gap = max(value - high, low - value)
    looks_like_code = value < 0 <= low or (value in USUAL_CODES and gap > 1)
    return looks_like_code or (value != 0 and gap > max(high - low, 2))
