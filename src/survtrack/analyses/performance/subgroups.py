"""Every model's held-out scores within the levels of chosen columns."""

from itertools import pairwise
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from survtrack.analyses.base import Analysis, ComparedStudy
from survtrack.core.arrays import Integers
from survtrack.core.errors import InputError, suggestion
from survtrack.core.privacy import STAR, STAR_MEANING, hidden_events, is_few, subject_codes
from survtrack.core.settings import Several
from survtrack.core.splits import group_codes
from survtrack.core.tables import Tables, TableSpec
from survtrack.metrics.estimates import MeanScore
from survtrack.metrics.scorer import METRICS
from survtrack.prepare.columns import pooled_labels
from survtrack.report.blocks import Section, Table
from survtrack.report.held_out import featured
from survtrack.report.wording import interval, number
from survtrack.study.design.plan import Plan
from survtrack.study.results.comparison import scored_rows
from survtrack.study.results.reading import StudyResult

SUBGROUPS = TableSpec(
    "subgroups", ["column", "level", "subjects", "events", "model", "metric", "mean", "low", "high"], per_subject=False
)

_MOST_LEVELS = 40
_MOST_NUMBERS = 5


class Subgroups(Analysis):
    """Every model's held-out C and lead score within subgroups, with intervals."""

    name: ClassVar[str] = "subgroups"
    takes_weights: ClassVar[bool] = True
    takes_causes: ClassVar[bool] = True
    takes_illness_death: ClassVar[bool] = True

    columns: Several[str] = Field(
        min_length=1, description="the columns whose levels are the subgroups; a number is cut into thirds"
    )

    def check(self, plan: Plan) -> None:
        features = plan.cohort.features
        for name in self.columns:
            if name not in features:
                raise InputError(f"analyses.subgroups: {name!r} is no feature. {suggestion(name, list(features))}")
            if _levels(features[name], subject_codes(len(features), plan.cohort.groups)).nunique() > _MOST_LEVELS:
                raise InputError(f"analyses.subgroups: {name!r} has more than {_MOST_LEVELS} levels. Merge some.")

    def run(self, study: ComparedStudy) -> Tables:
        cohort = study.plan.cohort
        rows = []
        tested = np.any([split.is_test for split in study.plan.splits], axis=0)
        subjects = subject_codes(len(cohort), cohort.groups)
        groups = group_codes(len(cohort), cohort.groups)
        for name in self.columns:
            levels = _levels(cohort.features[name], subjects)
            members = {level: (levels == level).to_numpy() & tested for level in levels.cat.categories}
            hidden = hidden_events(list(members.values()), cohort.outcome.event, subjects)
            shown = [level for level, member in members.items() if member.any() and not is_few(subjects[member])]
            # A lone level's size would give away that of the rest.
            if len(shown) == 1 and not members[shown[0]][tested].all():
                study.notes.append(f"No subgroups by {name}: all but a few subjects are in one.")
                continue
            for (level, member), is_hidden in zip(members.items(), hidden, strict=True):
                if level not in shown:
                    continue
                events = np.nan if is_hidden else cohort.outcome.event[member].sum()
                counts = {"subjects": member.sum(), "events": events}
                for model, splits in scored_rows(study.plan, study.results, member).items():
                    for metric in ("c_index", study.plan.lead_metric):
                        found = MeanScore.of(METRICS[metric], splits, groups).estimate.within(*METRICS[metric].bounds)
                        place = {"column": name, "level": level, **counts, "model": model, "metric": metric}
                        rows.append(place | {"mean": found.mean, "low": found.low, "high": found.high})
        return {SUBGROUPS: pd.DataFrame(rows)} if rows else {}

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        table = result.table(SUBGROUPS)
        if table is None:
            return None
        rows = []
        cohort = result.manifest.cohort
        has_several_rows = cohort.rows > cohort.subjects or "landmark" in result.predictions
        counted = "Rows" if has_several_rows else "Subjects"
        shown = table[table["model"].isin(featured(result))]
        for (column, level, subjects, events), own in shown.groupby(
            ["column", "level", "subjects", "events"], sort=False, dropna=False
        ):
            cells = {
                f"{METRICS[row.metric].label}, {row.model}": f"{number(row.mean)}\n{interval(row.low, row.high)}"
                for row in own.sort_values("metric", kind="stable").itertuples()
            }
            counts = {counted: f"{subjects:,}", "Events": STAR if pd.isna(events) else f"{events:,.0f}"}
            rows.append({"Column": column, "Level": level} | counts | cells)
        caption = (
            "Held-out scores within each subgroup, with 95% intervals. Compare models along a row. Rows differ in "
            "how alike their subjects are and in how many have the event, and both move the scores."
        )
        if has_several_rows:
            caption += " The counts are of the data's rows, of which one subject may have several."
        if table["events"].isna().any():
            caption += f" {STAR_MEANING}"
        return Section("Subgroups", [Table(caption, pd.DataFrame(rows), 2)])


def _levels(column: pd.Series, subjects: Integers) -> pd.Series:
    """A quantity is cut into thirds."""
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > _MOST_NUMBERS:
        thirds, edges = pd.qcut(column, 3, retbins=True, duplicates="drop")
        spans = [f"{low:.4g} to {high:.4g}" for low, high in pairwise(edges)]
        names = [*spans[:1], *(f"over {span}" for span in spans[1:])]
        return thirds.cat.rename_categories(names).cat.add_categories("missing").fillna("missing")
    return pd.Series(pooled_labels(column, subjects)).astype(str).replace("", "missing").astype("category")
