"""Text as dates."""

import datetime
import re

import numpy as np
import pandas as pd

from survtrack.core.arrays import Flags, Floats

_CLOCK = r"(?:[ T]\d{1,2}:\d\d.*)?"
_YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_CLOCK}"
_YEAR_LAST = rf"\d\d?[-/.]\d\d?[-/.](?:\d\d){{1,2}}{_CLOCK}"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_NAMED = rf"(?:\d\d?[- ]?{_MONTH}[- ]?|{_MONTH} \d\d?,? )(?:\d\d){{1,2}}{_CLOCK}"
_PACKED = r"(?:1[89]|2[01])\d\d(?:0[1-9]|1[0-2])[0-3]\d"
_DATE = re.compile(f"{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}|{_PACKED}", re.IGNORECASE)
_DAYS_A_YEAR = 365.25
# Day 0 of spreadsheets and databases, 1899-12-30 to 1900-01-01, is how they show an empty date.
_ZERO_DATES = (-25569, -25568, -25567)


def look_like_dates(labels: list[str]) -> bool:
    sample = labels[:: len(labels) // 200 + 1]
    return 2 * sum(bool(_DATE.fullmatch(label)) for label in sample) > len(sample)


def may_be_packed(numbers: Floats) -> bool:
    """Whether most of the numbers are the size of dates written as YYYYMMDD."""
    in_range = (numbers > 18_000_000) & (numbers < 22_000_000)
    return bool(2 * in_range.sum() > (numbers > 0).sum())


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
    # pandas would swap the day and the month of a date that does not fit the order.
    is_date = is_date & ~np.array([_month(label, order) > 12 for label in labels], bool)
    year_last = year_last & is_date
    values = np.full(len(text), np.nan)
    for rows, day_first in ((year_last, order == "dmy"), (is_date & ~year_last, False)):
        dates = pd.to_datetime(text[rows], format="mixed", dayfirst=day_first, errors="coerce", utc=True)
        too_late = (dates.dt.year > datetime.date.today().year) & ~text[rows].str.contains(r"\d{4}")
        values[rows] = since_epoch(dates.mask(too_late, dates - pd.DateOffset(years=100)))
    return values


def since_epoch(dates: pd.Series) -> Floats:
    instants = pd.to_datetime(dates, utc=True).dt.tz_localize(None).to_numpy()
    return (instants - np.datetime64(0, "s")) / np.timedelta64(1, "D")


def placeholders(values: Floats) -> Flags:
    """Which of a column's days since 1970 stand for no date: those like 9999-12-31, or decades from all others."""
    years = 1970 + values / _DAYS_A_YEAR
    is_placeholder = (years < 1800) | (years > datetime.date.today().year + 50) | np.isin(values, _ZERO_DATES)
    distinct = np.unique(years[~is_placeholder & ~np.isnan(years)])
    if len(distinct) >= 10:
        reach = max(distinct[-2] - distinct[1], 20)
        is_placeholder |= (years < distinct[1] - reach) | (years > distinct[-2] + reach)
    return is_placeholder


def _month(label: str, order: str) -> int:
    if not re.fullmatch(f"{_YEAR_FIRST}|{_YEAR_LAST}", label):
        return 0
    first, second = map(int, re.split(r"\D", label)[:2])
    return first if order == "mdy" and first < 100 else second
