"""One unpenalised Cox model on the clinical columns of all rows: a description of the cohort, not a score.

Where events compete, there is one for each cause, and a Fine-Gray model for the event of interest. For illness
and death, one model gives a ratio in each of the three transitions.
"""

from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import stats

from survtrack.analyses.base import Analysis, ComparedStudy
from survtrack.analyses.cohort.ratios_section import (
    CAUSE_SPECIFIC,
    HAZARD_RATIOS,
    SUBDISTRIBUTION,
    TRANSITION,
    ratios_section,
)
from survtrack.core.arrays import Flags, Floats
from survtrack.core.causes import TRANSITIONS
from survtrack.core.errors import listed
from survtrack.core.privacy import FEWEST_SUBJECTS, is_few, subject_codes
from survtrack.core.tables import Tables
from survtrack.core.training import TrainingSet
from survtrack.models.cox.cox import Cox
from survtrack.models.cox.inference import grouped_standard_errors, proportional_hazards_p
from survtrack.models.fine_gray.fine_gray import FineGray
from survtrack.models.illness.regression import IllnessRegression
from survtrack.prepare.preparer import Preparer
from survtrack.report.blocks import Section
from survtrack.study.design.plan import Plan
from survtrack.study.results.reading import StudyResult

_MOST_COLUMNS_UNASKED = 40
_EVENTS_PER_TERM = 3


class HazardRatios(Analysis):
    name: ClassVar[str] = "hazard_ratios"
    takes_weights: ClassVar[bool] = True
    takes_causes: ClassVar[bool] = True
    takes_illness_death: ClassVar[bool] = True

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
        if y.causes is None:
            fits = [_cox_ratios(data, study.plan).assign(cause=None, kind=None)]
        else:
            fits = _by_cause(data, study) if y.end is None else _by_transition(data, study)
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
        return ratios_section(result)


def _by_cause(data: TrainingSet, study: ComparedStudy) -> list[pd.DataFrame]:
    y = data.outcome
    causes = y.causes or ()
    fits = []
    for place, cause in enumerate(causes):
        own = data.of_cause(place)
        if place == 0 or _has_enough(cause, own.outcome.event, data, study):
            fits.append(_cox_ratios(own, study.plan).assign(cause=cause, kind=CAUSE_SPECIFIC))
    if refused := FineGray().refusal(y):
        study.notes.append(f"Subdistribution hazard ratios are left out: Fine-Gray does not take {refused}.")
    else:
        ratios = _model_ratios(FineGray().fit_prepared(data), data, study.plan)
        fits.append(ratios.assign(cause=causes[0], kind=SUBDISTRIBUTION))
    return fits


def _by_transition(data: TrainingSet, study: ComparedStudy) -> list[pd.DataFrame]:
    y = data.outcome
    model = IllnessRegression().fit_prepared(data)
    errors = _errors(model, data, study.plan)
    seen = (y.event, y.died_undiagnosed, y.event & np.asarray(y.died))
    fits = []
    for place, name in enumerate(TRANSITIONS):
        if place == 0 or _has_enough(name, seen[place], data, study):
            ratios = _ratios(model.coef_[place], errors[place], model.scales_, model.is_stabilised_[place])
            fits.append(ratios.assign(proportional_p=np.nan, cause=name, kind=TRANSITION))
    return fits


def _has_enough(name: str, happened: Flags, data: TrainingSet, study: ComparedStudy) -> bool:
    """Whether an event other than that of interest is common enough for ratios. If not, the user is told."""
    n_terms = len(data.features.names)
    if happened.sum() >= max(_EVENTS_PER_TERM * n_terms, FEWEST_SUBJECTS):
        return True
    study.notes.append(f"Hazard ratios for {name} are left out: too few events for {n_terms} terms.")
    return False


def _errors(model: Cox | FineGray | IllnessRegression, data: TrainingSet, plan: Plan) -> Floats:
    errors = model.standard_errors_
    if errors is None or data.groups is not None or plan.cohort.weights is not None:
        return grouped_standard_errors(model, data, plan.config.seed)
    return errors


def _ratios(coef: Floats, errors: Floats, scales: Floats, is_stabilised: Flags) -> pd.DataFrame:
    """A row for each prepared column."""
    # A round step near the column's spread, so that its ratio neither hugs 1 nor explodes.
    step = 10 ** np.round(np.log10(scales))
    log_ratio = coef * step
    margin = stats.norm.isf(0.025) * errors * step
    table = pd.DataFrame(
        {
            "hazard_ratio": np.exp(log_ratio),
            "low": np.exp(log_ratio - margin),
            "high": np.exp(log_ratio + margin),
            "p": 2 * stats.norm.sf(np.abs(coef) / errors),
        }
    )
    table[is_stabilised] = np.nan
    return table.assign(per=step)


def _model_ratios(model: Cox | FineGray, data: TrainingSet, plan: Plan) -> pd.DataFrame:
    return _ratios(model.coef_, _errors(model, data, plan), model.scales_, np.isin(model.names_, model.stabilised_))


def _cox_ratios(data: TrainingSet, plan: Plan) -> pd.DataFrame:
    model = Cox().fit_prepared(data)
    table = _model_ratios(model, data, plan)
    if data.outcome.has_intervals or plan.cohort.weights is not None:
        return table.assign(proportional_p=np.nan)
    sources = pd.Series(data.features.sources)
    columns = sources.groupby(sources, sort=False).indices
    p_values = proportional_hazards_p(model, data, list(columns.values()))
    return table.assign(proportional_p=sources.map(dict(zip(columns, p_values, strict=True))))
