"""Times that may not be what they seem: stand-ins for a missing value, and dates written as plain numbers."""

import numpy as np
import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.filters import quoted
from survtrack.cohort.stand_ins import missing_option, refuse_far_codes
from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError
from survtrack.files.cells.dates import placeholders
from survtrack.files.table import Table, Times

_CALENDAR_YEARS = (1900, 2100)
# Days since 1900 or 1960, as spreadsheets and statistics programs count them.
_DAY_COUNTS = (10_000, 80_000)
_PACKED_FORMATS = ("%y%m%d", "%d%m%y", "%m%d%y")
_FEWEST_VALUES = 5


def refuse_doubtful_times(table: Table[DataConfig], columns: dict[str, Times]) -> None:
    """`--keep` vouches for a column's numbers, and a known source for all of its own."""
    config = table.config
    kept = set(map(table.names.find, config.keep))
    for name, times in columns.items():
        if name in kept or config.source not in (None, "none"):
            continue
        if times.is_date:
            _refuse_placeholders(table, name, times.values)
            continue
        # Times have long tails, so a lone 99 is likelier a survivor than a code.
        is_lone = ~pd.Series(times.values).duplicated(keep=False) & (np.abs(times.values) < 100)
        refuse_far_codes(table, {name: times.values[~is_lone]})
        if times.unit is None and name in (config.time, config.left, config.right):
            _refuse_counted_dates(table, name, times.values[np.isfinite(times.values) & (times.values > 0)])


def is_calendar_time(values: Floats) -> bool:
    """Too large for an age."""
    return bool(np.isfinite(values).any() and np.nanmin(values) >= _CALENDAR_YEARS[0])


def _refuse_placeholders(table: Table[DataConfig], name: str, days: Floats) -> None:
    rows = placeholders(days)
    if rows.any():
        cells = table.texts(name)[rows].unique().tolist()
        raise InputError(
            f"{table.place(name, rows)} has {cells[0]!r}, which is far from every real date. If it stands for no date, "
            f"add {missing_option({name: cells})}; if it is right, --keep {quoted(name)}."
        )


def _refuse_counted_dates(table: Table[DataConfig], name: str, values: Floats) -> None:
    config = table.config
    if len(np.unique(values)) < _FEWEST_VALUES:
        return
    is_subtracted = bool(config.start or config.visits)
    is_day_count = _within(values, _DAY_COUNTS)
    if _are_packed(values, is_subtracted):
        remedy = "Write them as dates, such as 2020-01-31"
    elif is_subtracted and is_day_count and config.time_unit in ("weeks", "months", "years"):
        remedy = "Their differences would be days, so give --time-unit days, or format the cells as dates"
    elif not is_subtracted and not config.entry and (is_day_count or _within(values, _CALENDAR_YEARS)):
        remedy = "Name the column from which they count with --start"
    else:
        return
    raise InputError(
        f"{table.source}, column {name!r} holds numbers like {values[0]:.0f}, which may be dates. {remedy}. "
        f"If they are lengths of time, add --keep {quoted(name)}."
    )


def _are_packed(values: Floats, is_subtracted: bool) -> bool:
    """Like 200207, 22072002, 020722, or seconds since 1970."""
    if values.min() >= 100_000:
        return bool(
            is_subtracted or values.max() < 2 * values.min() or _parse(values, "%d%m%Y") or _parse(values, "%m%d%Y")
        )
    return bool(values.max() >= 10_000 and any(_parse(values, form) for form in _PACKED_FORMATS))


def _parse(values: Floats, form: str) -> bool:
    digits = pd.Series([f"{value:.0f}" for value in np.unique(values)[:200]]).str.zfill(8 if "%Y" in form else 6)
    return len(digits) >= 2 * _FEWEST_VALUES and pd.to_datetime(digits, format=form, errors="coerce").notna().all()


def _within(values: Floats, bounds: tuple[int, int]) -> bool:
    return bool(bounds[0] <= values.min() and values.max() <= bounds[1])
