"""One unpenalised Cox model on the clinical columns of all rows: a description of the cohort, not a score."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import stats

from survtrack.analyses.base import Analysis, ComparedStudy
from survtrack.core.errors import listed
from survtrack.core.privacy import FEWEST_SUBJECTS, is_few, subject_codes
from survtrack.core.tables import Tables, TableSpec
from survtrack.models.cox.cox import Cox
from survtrack.models.cox.inference import grouped_standard_errors, proportional_hazards_p
from survtrack.prepare.preparer import Preparer
from survtrack.report.blocks import Block, Section, Table
from survtrack.report.wording import p_value
from survtrack.stats.paired import holm
from survtrack.study.design.plan import Plan
from survtrack.study.results.reading import StudyResult

HAZARD_RATIOS = TableSpec(
    "hazard_ratios",
    [
        "column", "term", "per", "reference", "hazard_ratio", "low", "high", "p", "proportional_p",
    ],
    per_subject=False,
)  # fmt: skip

_MOST_COLUMNS_UNASKED = 40
_EVENTS_PER_TERM = 3


class HazardRatios(Analysis):
    name: ClassVar[str] = "hazard_ratios"
    takes_weights: ClassVar[bool] = True

    @classmethod
    def is_default(cls, plan: Plan) -> bool:
        clinical = plan.cohort.features.shape[1] - len(plan.cohort.omics)
        return 0 < clinical <= _MOST_COLUMNS_UNASKED and any(candidate.name == "cox" for candidate in plan.candidates)

    def run(self, study: ComparedStudy) -> Tables:
        cohort = study.plan.cohort
        clinical = cohort.features.drop(columns=list(cohort.omics))
        preparer = Preparer().fit(clinical, groups=cohort.groups)
        features = preparer.transform(clinical)
        y = cohort.outcome
        if not 0 < _EVENTS_PER_TERM * len(features.names) <= y.event.sum():
            study.notes.append(f"Hazard ratios are left out: {y.event.sum()} events for {len(features.names)} terms.")
            return {}
        data = cohort.training_set(features)
        model = Cox().fit_prepared(data)
        errors = model.standard_errors_
        if errors is None or cohort.groups is not None or cohort.weights is not None:
            errors = grouped_standard_errors(model, data, study.plan.config.seed)
        # A round step near the column's spread, so that its ratio neither hugs 1 nor explodes.
        step = 10 ** np.round(np.log10(model.scales_))
        log_ratio = model.coef_ * step
        margin = stats.norm.isf(0.025) * errors * step
        references = {name: category.levels[0] for name, category in preparer.categories_.items()}
        table = pd.DataFrame(
            {
                "column": features.sources,
                "term": features.names,
                "per": step,
                "reference": [references.get(source) for source in features.sources],
                "hazard_ratio": np.exp(log_ratio),
                "low": np.exp(log_ratio - margin),
                "high": np.exp(log_ratio + margin),
                "p": 2 * stats.norm.sf(np.abs(model.coef_) / errors),
                "proportional_p": np.nan,
            }
        )
        table.loc[table["term"].isin(model.stabilised_), ["hazard_ratio", "low", "high", "p"]] = np.nan
        if not y.has_intervals and cohort.weights is None:
            columns = table.groupby("column", sort=False).indices
            p_values = proportional_hazards_p(model, data, list(columns.values()))
            table["proportional_p"] = table["column"].map(dict(zip(columns, p_values, strict=True)))
        subjects = subject_codes(len(cohort), cohort.groups)
        # The ratio of a flag that few subjects have tells of their outcomes.
        is_telling = np.array([is_few(subjects[term != np.median(term)]) for term in features.values.T])
        is_telling &= table["reference"].isna().to_numpy()
        if is_telling.any():
            names = listed(table["term"][is_telling])
            study.notes.append(
                f"No hazard ratio is shown for what sets under {FEWEST_SUBJECTS} subjects apart: {names}."
            )
        return {} if is_telling.all() else {HAZARD_RATIOS: table[~is_telling].reset_index(drop=True)}

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        ratios = result.table(HAZARD_RATIOS)
        if ratios is None:
            return None
        table = pd.DataFrame([_cells(row) for row in ratios.itertuples()])
        by_column = ratios.groupby("column", sort=False)["proportional_p"].first()
        caption = (
            "One unpenalised Cox model on all subjects, each ratio adjusted for the other columns. They are "
            "associations, not causal effects. Missing numbers took the median, which the intervals do not allow for."
        )
        data = result.manifest.config.data
        has_groups = data.group or result.manifest.cohort.has_groups
        if has_groups or data.weight:
            caption += f" Intervals come from a jackknife over {'groups' if has_groups else 'subjects'}."
        if by_column.isna().all():
            check = "The proportional-hazards check needs exact event times, and no sampling weights."
        else:
            table["Proportional hazards p"] = (
                ratios["proportional_p"].map(p_value).mask(ratios["column"].duplicated(), "")
            )
            changing = by_column.index[holm(by_column.to_numpy()) < 0.05]
            check = (
                f"Effects change over time, so that the ratio is an average over follow-up, for: {listed(changing)}"
                if len(changing)
                else "No column's effect clearly changes over time"
            ) + " (Grambsch-Therneau test, after Holm's adjustment)."
        blocks: list[Block] = [Table(caption, table, 2), check]
        if ratios["hazard_ratio"].isna().any():
            blocks.append(
                "A ratio is not estimable where its column repeats others, or alone separates events from the rest."
            )
        return Section("Hazard ratios", blocks)


def _ratio(value: float) -> str:
    return f"{value:.2f}" if value >= 0.1 else f"{value:.2g}"


def _cells(row: Any) -> dict[str, str]:
    level = row.term.removeprefix(f"{row.column}=")
    is_estimable = pd.notna(row.hazard_ratio)
    return {
        "Column": row.column,
        "Contrast": f"per {row.per:g}" if pd.isna(row.reference) else f"{level} against {row.reference or 'missing'}",
        "Hazard ratio": _ratio(row.hazard_ratio) if is_estimable else "not estimable",
        "95% interval": f"{_ratio(row.low)} to {_ratio(row.high)}" if is_estimable else "",
        "p": p_value(row.p),
    }
