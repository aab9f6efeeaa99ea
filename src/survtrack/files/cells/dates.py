"""Text as dates."""

import datetime
import re

import numpy as np
import pandas as pd

from survtrack.core.arrays import Floats

_CLOCK = r"(?:[ T]\d{1,2}:\d\d.*)?"
_YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_CLOCK}"
_YEAR_LAST = rf"\d\d?[-/.]\d\d?[-/.](?:\d\d){{1,2}}{_CLOCK}"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_NAMED = rf"(?:\d\d?[- ]?{_MONTH}[- ]?|{_MONTH} \d\d?,? )(?:\d\d){{1,2}}{_CLOCK}"
_DATE = re.compile(f"{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}", re.IGNORECASE)
_EPOCH = pd.Timestamp("1970-01-01", tz="UTC")


def look_like_dates(labels: list[str]) -> bool:
    sample = labels[:: len(labels) // 200 + 1]
    return 2 * sum(bool(_DATE.fullmatch(label)) for label in sample) > len(sample)


def possible_orders(labels: list[str]) -> set[str]:
    """Which of day-first and month-first no label rules out. Dates with dots are day-first everywhere."""
    orders = {"dmy", "mdy"}
    for label in labels:
        if re.fullmatch(_YEAR_LAST, label):
            first, second = map(int, re.split(r"\D", label)[:2])
            orders -= {"mdy"} if first > 12 or "." in label[:3] else set()
            orders -= {"dmy"} if second > 12 else set()
    return orders


def days(labels: list[str], order: str) -> Floats:
    """Days since 1970, and NaN for what is no date. A two-digit year is never in the future."""
    text = pd.Series(labels, dtype=object)
    year_last = text.str.fullmatch(_YEAR_LAST).to_numpy(bool)
    is_date = text.str.fullmatch(_DATE).to_numpy(bool)
    values = np.full(len(text), np.nan)
    for rows, day_first in ((year_last, order == "dmy"), (is_date & ~year_last, False)):
        dates = pd.to_datetime(text[rows], format="mixed", dayfirst=day_first, errors="coerce", utc=True)
        too_late = (dates.dt.year > datetime.date.today().year) & ~text[rows].str.contains(r"\d{4}")
        values[rows] = since_epoch(dates.mask(too_late, dates - pd.DateOffset(years=100)))
    return values


def since_epoch(dates: pd.Series) -> Floats:
    return ((pd.to_datetime(dates, utc=True) - _EPOCH) / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)
