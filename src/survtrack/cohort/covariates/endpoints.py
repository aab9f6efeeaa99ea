"""An endpoint is a pair of columns, a time and a flag, and one is no more a covariate than the other."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.covariates.follow_up import outlasts_follow_up
from survtrack.cohort.covariates.leaks import restates_time
from survtrack.cohort.covariates.objections import is_outcome_name
from survtrack.cohort.outcomes.cross_checks import is_own_death
from survtrack.core.outcome import Outcome
from survtrack.files.names import words
from survtrack.files.table import Table

_TIME_WORDS = re.compile(r"(^|_)(t|tt|to|until|of|in|mo|yrs?|dt)(?=_|$)|time|date|days?|weeks?|months?|years?")
_FLAG_WORDS = re.compile(r"(^|_)(e|d|is|had|any|ind|yn)(?=_|$)|stat(us)?|event|flag|indicator|cens(or(ed)?)?|delta")
_MOST_COLUMNS = 300


def matching_flag(time: str, flags: Collection[str], columns: Sequence[str]) -> str | None:
    """The flag named as the time is: `pfs_status` for `pfs_months`, or `recur` if it stands next to `rtime`."""
    stem = _stem(time, _TIME_WORDS)
    stems = {flag: _stem(flag, _FLAG_WORDS) for flag in flags}
    position = columns.index(time)
    neighbours = [*columns[position + 1 : position + 2], *columns[max(position - 1, 0) : position]]
    same = [flag for flag in flags if stems[flag] == stem]
    alike = [flag for flag in neighbours if stems.get(flag) and _abbreviates(stem, stems[flag])]
    return next(iter([*same, *alike]), None) if stem else None


def other_endpoints(table: Table[DataConfig], features: pd.DataFrame, y: Outcome) -> dict[str, str]:
    """The reason for each of `features` that is another endpoint's flag, whether or not its time was asked for."""
    config = table.config
    columns = table.frame.columns[:_MOST_COLUMNS].tolist()
    flags = [name for name in columns if name in features and features[name].nunique() == 2]
    # `features` have passed the screens, so none of them is such a time.
    cleared = {config.id, config.start, config.entry, *config.outcome_columns, *features}
    reasons = {}
    for name in columns if flags else ():
        column = table.frame[name]
        if name in cleared or column.nunique() <= 3:
            continue
        is_time = column.dtype.kind in "iuf" and restates_time(column.to_numpy(float, na_value=np.nan), y)
        if not (is_time or is_outcome_name(name)):
            continue
        happened = _happened(table, name) if is_time else None
        by_values = (flag for flag in flags if happened is not None and _agree(features[flag], happened))
        if flag := next(by_values, None) or matching_flag(name, flags, columns):
            reasons[flag] = f"the event of another endpoint, with {name}"
    return reasons


def times_of_death(table: Table[DataConfig], features: pd.DataFrame, y: Outcome) -> dict[str, str]:
    """The reason for each of `features` that dates a death which is not part of the outcome."""
    others = [name for name in table.frame.columns[:_MOST_COLUMNS] if name not in table.config.outcome_columns]
    flag = next((name for name in others if is_own_death(name) and name not in features), None)
    if flag is None:
        return {}
    numbers = features.iloc[:, :_MOST_COLUMNS].select_dtypes("number")
    later = [name for name in numbers if outlasts_follow_up(numbers[name].to_numpy(float), y)]
    return dict.fromkeys(later, f"the time of another endpoint, with {flag}")


def _stem(name: str, usual_words: re.Pattern[str]) -> str:
    return usual_words.sub("", words(name)).replace("_", "")


def _abbreviates(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


def _happened(table: Table[DataConfig], name: str) -> pd.Series:
    """Where there was no such event, its time is empty, or is the end of follow-up."""
    column = table.frame[name].astype(float)
    end = table.frame[table.config.outcome_columns[0]]
    return column.notna() & (column != end.astype(float) if end.dtype.kind in "iuf" else True)


def _agree(flag: pd.Series, happened: pd.Series) -> bool:
    """Whether nearly all rows of one level had the event, and nearly none of the other."""
    by_level = happened.groupby(flag, observed=True)
    return by_level.size().min() >= 5 and by_level.mean().min() < 0.1 and by_level.mean().max() > 0.9
