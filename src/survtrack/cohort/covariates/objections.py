"""Columns that are no covariates by their name or kind: outcomes, ids, dates and free text."""

import re

import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.outcomes.doubts import is_calendar_time
from survtrack.cohort.rows.ids import has_too_many_labels, is_id
from survtrack.files.names import words
from survtrack.files.table import Table

_ENDPOINT = "(os|dfs|dfi|dss|css|pfs|pfi|rfs|efs|dmfs|ttp|surv|survival|follow_?up|fu|death|event)"
_MEASURE = "(time|days?|weeks|months?|years?|yrs|date|status|event|ind|indicator|censor(ed)?|flag)"
_LATER = "(death|event|last_(follow_?up|contact|seen|known_alive)|recurrence|relapse|progression)"
_OUTCOME_NAME = re.compile(
    rf"^(time|event|dead|death|died|deceased|alive|censor(ed)?|cnsr|os|dfs|dss|pfs|pfi|rfs|futime|fustat)$"
    rf"|(^|_){_ENDPOINT}_?{_MEASURE}$|(^|_)({_MEASURE}|age|cause|place)_(to_|of_|at_)?{_LATER}"
    r"|(^|_)(vital_status|death_(cause|reason|age)|last_(follow_?up|contact)|lost_(to_)?follow|overall_survival)"
)
_OF_ANOTHER = re.compile(r"famil|father|mother|parent|sibling|spouse|history|prior|previous|since|predict|expected")
_DATE_NAME = re.compile(r"(^|_)date$|^date_")
_MOST_ANSWERS = 5


def is_outcome_name(name: str) -> bool:
    return bool(_OUTCOME_NAME.search(words(name))) and not _OF_ANOTHER.search(words(name))


def objection(table: Table[DataConfig], name: str) -> str | None:
    """Why the column, as the file has it, cannot be a covariate."""
    if is_outcome_name(name):
        return "named like an outcome"
    if table.holds_dates(name) or _holds_counted_dates(table, name):
        return "dates"
    return "an id" if is_id(table, name) else None


def kind_objections(features: pd.DataFrame) -> dict[str, str]:
    """The same, once the columns have their types."""
    reasons = dict.fromkeys(features.columns[features.isna().all().to_numpy()], "empty")
    for name in features.select_dtypes("category"):
        if has_too_many_labels(features[name]):
            reasons[name] = "an id, free text or too many labels"
    return reasons


def _holds_counted_dates(table: Table[DataConfig], name: str) -> bool:
    """A name alone is not enough: `vaccines_up_to_date` is a flag."""
    if name == table.config.start:
        return is_calendar_time(table.quietly().times(name).values)
    if not _DATE_NAME.search(words(name)):
        return False
    if table.frame[name].dtype.kind in "iuf":
        return is_calendar_time(table.numbers(name))
    return table.texts(name).nunique() > _MOST_ANSWERS
