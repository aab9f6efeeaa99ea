"""The cohort that a model was developed on, beside the one that validates it."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from survtrack.analyses.cohort.cohort_table import COHORT_TABLE, CohortTable, summary_text
from survtrack.cohort.cohort import Cohort
from survtrack.core.arrays import Integers
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome
from survtrack.core.privacy import STAR
from survtrack.report.wording import number
from survtrack.stats.follow_up import median_follow_up
from survtrack.study.results.events import Events, ended_otherwise
from survtrack.study.results.manifest import MANIFEST
from survtrack.study.results.reading import StudyResult

_COLUMNS = ["column", "level", "development", "validation", "standardised_difference"]
_Row = tuple[str, str, str, str, float]


def developing_study(folder: Path, data_hash: str | None) -> StudyResult | None:
    """The finished study that holds the model in `folder`, if it has the data that the model last learned from."""
    for place in (folder, *folder.resolve().parents[:2]):
        if (place / MANIFEST).is_file():
            try:
                study = StudyResult(place)
            except InputError:
                return None
            return study if study.manifest.cohort.hash == data_hash else None
    return None


def case_mix(study: StudyResult | None, cohort: Cohort, rows: Integers, notes: list[str]) -> pd.DataFrame:
    """From the study's cohort table, so that none of its subjects' rows is needed."""
    if study is None:
        notes.append("The model is not in the folder of its study, so the two cohorts cannot be set side by side.")
        return pd.DataFrame(columns=_COLUMNS)
    lines = list(_outcomes(study, cohort.outcome[rows]))
    earlier = study.table(COHORT_TABLE)
    if earlier is None:
        notes.append("The study has no cohort table, so the case mix shows outcomes alone.")
        return pd.DataFrame(lines, columns=_COLUMNS)
    is_quantity = (earlier["level"] == "").groupby(earlier["column"], sort=False).all()
    features = cohort.features.iloc[rows].reset_index(drop=True)
    features = features[[name for name in is_quantity.index if name in features and features[name].notna().any()]]
    later = CohortTable().describe(features, cohort.outcome[rows], cohort.groups_of(rows), is_quantity.to_dict())
    for name in features:
        lines += _column(name, earlier[earlier["column"] == name], later[later["column"] == name])
    return pd.DataFrame(lines, columns=_COLUMNS)


def _outcomes(study: StudyResult, y: Outcome) -> Iterator[_Row]:
    facts = study.manifest.cohort
    yield "Subjects", "", f"{facts.rows:,}", f"{len(y):,}", np.nan
    counts = {f"Events{Events(y.causes).of}": (facts.events, y.event.sum())}
    if y.causes:
        counts["Competing events"] = facts.competing_events, ended_otherwise(y).sum()
    for name, (earlier, later) in counts.items():
        yield name, "", f"{earlier:,} ({earlier / facts.rows:.1%})", f"{later:,} ({later / len(y):.1%})", np.nan
    medians = [number(median or np.nan) for median in (facts.median_follow_up, median_follow_up(y))]
    yield "Median follow-up", y.unit or "", medians[0], medians[1], np.nan


def _column(name: str, earlier: pd.DataFrame, later: pd.DataFrame) -> Iterator[_Row]:
    sides = [{row["level"]: row for _, row in table.iterrows()} for table in (earlier, later)]
    # Both cohorts get medians or both get means, so that they can be compared.
    as_median = any(row.get("is_skewed") for side in sides for row in side.values()) and "is_skewed" in earlier
    for level in dict.fromkeys([*sides[0], *sides[1]]):
        first, second = (side.get(level) for side in sides)
        texts = ["not listed" if row is None else summary_text(row, "all", as_median) for row in (first, second)]
        yield name, level, texts[0], texts[1], _standardised_difference(first, second)
    missing = [table["missing"].iloc[0] for table in (earlier, later)]
    if any(share != 0 for share in missing):
        texts = [STAR if math.isnan(share) else f"{share:.1%}" for share in missing]
        yield name, "(missing)", texts[0], texts[1], np.nan


def _standardised_difference(first: pd.Series | None, second: pd.Series | None) -> float:
    """A level that one cohort does not list may be among its rare labels, so its share there is unknown."""
    if first is None or second is None:
        return np.nan
    variances = [
        row["all_mean"] * (1 - row["all_mean"]) if row["level"] else row["all_sd"] ** 2 for row in (first, second)
    ]
    spread = math.sqrt(sum(variances) / 2)
    return (second["all_mean"] - first["all_mean"]) / spread if spread else np.nan
