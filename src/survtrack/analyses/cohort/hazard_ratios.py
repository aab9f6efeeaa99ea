"""One unpenalised Cox model on the clinical columns of all rows: a description of the cohort, not a score.

Where events compete, there is one for each cause, and a Fine-Gray model for the event of interest.
"""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import stats

from survtrack.analyses.base import Analysis, ComparedStudy
from survtrack.core.errors import listed
from survtrack.core.privacy import FEWEST_SUBJECTS, is_few, subject_codes
from survtrack.core.tables import Tables, TableSpec
from survtrack.core.training import TrainingSet
from survtrack.models.cox.cox import Cox
from survtrack.models.cox.inference import grouped_standard_errors, proportional_hazards_p
from survtrack.models.fine_gray.fine_gray import FineGray
from survtrack.prepare.preparer import Preparer
from survtrack.report.blocks import Block, Section, Table
from survtrack.report.wording import p_value
from survtrack.stats.paired import holm
from survtrack.study.design.plan import Plan
from survtrack.study.results.reading import StudyResult

HAZARD_RATIOS = TableSpec(
    "hazard_ratios",
    [
        "column", "term", "per", "reference", "hazard_ratio", "low", "high", "p", "proportional_p", "cause",
        "kind",
    ],
    per_subject=False,
)  # fmt: skip

_MOST_COLUMNS_UNASKED = 40
_EVENTS_PER_TERM = 3
_CAUSE_SPECIFIC = "cause-specific"
_SUBDISTRIBUTION = "subdistribution"


class HazardRatios(Analysis):
    name: ClassVar[str] = "hazard_ratios"
    takes_weights: ClassVar[bool] = True
    takes_causes: ClassVar[bool] = True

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
        fits = (
            [_cox_ratios(data, study.plan).assign(cause=None, kind=None)]
            if y.causes is None
            else _by_cause(data, study)
        )
        references = {name: category.levels[0] for name, category in preparer.categories_.items()}
        terms = pd.DataFrame({"column": features.sources, "term": features.names})
        terms["reference"] = [references.get(source) for source in features.sources]
        subjects = subject_codes(len(cohort), cohort.groups)
        # The ratio of a flag that few subjects have tells of their outcomes.
        is_telling = np.array([is_few(subjects[term != np.median(term)]) for term in features.values.T])
        is_telling &= terms["reference"].isna().to_numpy()
        if is_telling.any():
            names = listed(terms["term"][is_telling])
            study.notes.append(
                f"No hazard ratio is shown for what sets under {FEWEST_SUBJECTS} subjects apart: {names}."
            )
        table = pd.concat([terms[~is_telling].join(fit) for fit in fits], ignore_index=True)
        return {HAZARD_RATIOS: table} if len(table) else {}

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        ratios = result.table(HAZARD_RATIOS)
        if ratios is None:
            return None
        method = (
            "each ratio adjusted for the other columns. They are associations, not causal effects. Missing numbers "
            "took the median, which the intervals do not allow for."
        )
        data = result.manifest.config.data
        has_groups = data.group or result.manifest.cohort.has_groups
        if has_groups or data.weight:
            method += f" Intervals come from a jackknife over {'groups' if has_groups else 'subjects'}."
        if result.manifest.cohort.causes is None:
            blocks = _blocks(ratios, f"One unpenalised Cox model on all subjects, {method}")
        else:
            blocks = [f"Each table is one unpenalised model on all subjects, with {method}"]
            for (cause, kind), own in ratios.groupby(["cause", "kind"], sort=False):
                blocks += _blocks(own, _caption(str(cause), str(kind)), str(kind))
        if ratios["hazard_ratio"].isna().any():
            blocks.append(
                "A ratio is not estimable where its column repeats others, or alone separates events from the rest."
            )
        return Section("Hazard ratios", blocks)


def _by_cause(data: TrainingSet, study: ComparedStudy) -> list[pd.DataFrame]:
    y = data.outcome
    causes = y.causes or ()
    n_terms = len(data.features.names)
    fits = []
    for place, cause in enumerate(causes):
        own = data.of_cause(place)
        if place and own.outcome.event.sum() < max(_EVENTS_PER_TERM * n_terms, FEWEST_SUBJECTS):
            study.notes.append(f"Hazard ratios for {cause} are left out: too few events for {n_terms} terms.")
        else:
            fits.append(_cox_ratios(own, study.plan).assign(cause=cause, kind=_CAUSE_SPECIFIC))
    if refused := FineGray().refusal(y):
        study.notes.append(f"Subdistribution hazard ratios are left out: Fine-Gray does not take {refused}.")
    else:
        ratios = _ratios(FineGray().fit_prepared(data), data, study.plan)
        fits.append(ratios.assign(cause=causes[0], kind=_SUBDISTRIBUTION))
    return fits


def _ratios(model: Cox | FineGray, data: TrainingSet, plan: Plan) -> pd.DataFrame:
    """A row for each prepared column."""
    errors = model.standard_errors_
    if errors is None or data.groups is not None or plan.cohort.weights is not None:
        errors = grouped_standard_errors(model, data, plan.config.seed)
    # A round step near the column's spread, so that its ratio neither hugs 1 nor explodes.
    step = 10 ** np.round(np.log10(model.scales_))
    log_ratio = model.coef_ * step
    margin = stats.norm.isf(0.025) * errors * step
    table = pd.DataFrame(
        {
            "hazard_ratio": np.exp(log_ratio),
            "low": np.exp(log_ratio - margin),
            "high": np.exp(log_ratio + margin),
            "p": 2 * stats.norm.sf(np.abs(model.coef_) / errors),
        }
    )
    table[np.isin(model.names_, model.stabilised_)] = np.nan
    return table.assign(per=step)


def _cox_ratios(data: TrainingSet, plan: Plan) -> pd.DataFrame:
    model = Cox().fit_prepared(data)
    table = _ratios(model, data, plan)
    if data.outcome.has_intervals or plan.cohort.weights is not None:
        return table.assign(proportional_p=np.nan)
    sources = pd.Series(data.features.sources)
    columns = sources.groupby(sources, sort=False).indices
    p_values = proportional_hazards_p(model, data, list(columns.values()))
    return table.assign(proportional_p=sources.map(dict(zip(columns, p_values, strict=True))))


def _caption(cause: str, kind: str) -> str:
    name = f"cause {cause}" if cause.isdigit() else cause
    if kind == _CAUSE_SPECIFIC:
        return f"Cause-specific hazard ratios for {name} (Cox): its rate among those who are still free of every event."
    return (
        f"Subdistribution hazard ratios for {name} (Fine-Gray): above 1, more subjects have it in the end. These also "
        "carry a column's effect on competing events, and so can point the other way from the cause-specific ratios."
    )


def _blocks(ratios: pd.DataFrame, caption: str, kind: str | None = None) -> list[Block]:
    """One model's table, and what the proportional-hazards check found."""
    table = pd.DataFrame([_cells(row) for row in ratios.itertuples()], ratios.index)
    if kind:
        table = table.rename(columns={"Hazard ratio": f"{kind.capitalize()} ratio"})
    by_column = ratios.groupby("column", sort=False)["proportional_p"].first()
    if kind == _SUBDISTRIBUTION:
        check = "Subdistribution ratios are averages over follow-up, and are not checked for proportional hazards."
    elif by_column.isna().all():
        check = "The proportional-hazards check needs exact event times, and no sampling weights."
    else:
        table["Proportional hazards p"] = ratios["proportional_p"].map(p_value).mask(ratios["column"].duplicated(), "")
        changing = by_column.index[holm(by_column.to_numpy()) < 0.05]
        check = (
            f"Effects change over time, so that the ratio is an average over follow-up, for: {listed(changing)}"
            if len(changing)
            else "No column's effect clearly changes over time"
        ) + " (Grambsch-Therneau test, after Holm's adjustment)."
    return [Table(caption, table, 2), check]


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
