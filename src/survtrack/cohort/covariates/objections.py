"""Columns that are no covariates by their name or kind: outcomes, ids, dates and free text."""

import re

import numpy as np
import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.files.names import words
from survtrack.files.table import Table

MOST_LABELS = 200

_ENDPOINT = "(os|dfs|dfi|dss|css|pfs|pfi|rfs|efs|dmfs|ttp|surv|survival|follow_?up|fu|death|event)"
_MEASURE = "(time|days?|weeks|months?|years?|yrs|date|status|event|ind|indicator|censor(ed)?|flag)"
_LATER = "(death|event|last_(follow_?up|contact|seen|known_alive)|recurrence|relapse|progression)"
_OUTCOME_NAME = re.compile(
    rf"^(time|event|dead|death|died|deceased|alive|censor(ed)?|cnsr|os|dfs|dss|pfs|pfi|rfs|futime|fustat)$"
    rf"|(^|_){_ENDPOINT}_?{_MEASURE}$|(^|_)({_MEASURE}|age|cause|place)_(to_|of_|at_)?{_LATER}"
    r"|(^|_)(vital_status|death_(cause|reason|age)|last_(follow_?up|contact)|lost_(to_)?follow|overall_survival)"
)
_OF_ANOTHER = re.compile(r"famil|father|mother|parent|sibling|spouse|history|prior|previous|since|predict|expected")
_ID_NAME = re.compile(
    r"(^|_)(id|uuid|mrn|barcode|accession)$|^(patient|subject|case|record|sample|row)_?(id|no|nr|num|number)?$"
    r"|^(patid|subjid|usubjid|ptid|pid|rid|index|obs|column_1|unnamed_0)$"
)


def is_outcome_name(name: str) -> bool:
    return bool(_OUTCOME_NAME.search(words(name))) and not _OF_ANOTHER.search(words(name))


def objection(table: Table[DataConfig], name: str) -> str | None:
    """Why the column, as the file has it, cannot be a covariate."""
    if is_outcome_name(name):
        return "named like an outcome"
    column = table.frame[name]
    if words(name).endswith("_date"):
        return "dates"
    if column.dtype.kind == "f" and not _ID_NAME.search(words(name)):
        return None
    if table.holds_dates(name):
        return "dates"
    return "an id" if _is_id(column.dropna(), name) else None


def kind_objections(features: pd.DataFrame) -> dict[str, str]:
    """The same, once the columns have their types."""
    reasons = dict.fromkeys(features.columns[features.isna().all().to_numpy()], "empty")
    for name in features.select_dtypes("category"):
        distinct = features[name].nunique()
        filled = features[name].count()
        if distinct >= MOST_LABELS or (distinct > 10 and distinct > 0.8 * filled):
            reasons[name] = "an id, free text or too many labels"
    return reasons


def _is_id(column: pd.Series, name: str) -> bool:
    if len(column) < 10 or (column.dtype.kind == "f" and (column % 1 > 0).any()):
        return False
    if _ID_NAME.search(words(name)):
        return column.nunique() > max(len(column) / 5, 9)
    # Row numbers, under any name.
    return (
        column.dtype.kind in "iuf" and len(column) >= 30 and bool((np.diff(column.to_numpy(float)) == 1).mean() > 0.9)
    )
