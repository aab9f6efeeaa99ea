"""One unpenalised Cox model on the clinical columns of all rows: a description of the cohort, not a score.

Where events compete, there is one for each cause, and a Fine-Gray model for the event of interest. For illness
and death, one model gives a ratio in each of the three transitions. Where values are missing, the ratios
are pooled over multiple imputations.
"""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from survtrack.analyses.base import Analysis, ComparedStudy
from survtrack.analyses.cohort.completed import Completed
from survtrack.analyses.cohort.ratios import (
    EVENTS_PER_TERM,
    MOST_COLUMNS_UNASKED,
    has_too_few_events,
    ratio_table,
    sets_few_apart,
)
from survtrack.analyses.cohort.ratios_section import (
    CAUSE_SPECIFIC,
    HAZARD_RATIOS,
    SUBDISTRIBUTION,
    TRANSITION,
    ratios_section,
)
from survtrack.core.arrays import Flags
from survtrack.core.causes import TRANSITIONS
from survtrack.core.errors import listed
from survtrack.core.privacy import FEWEST_SUBJECTS, subject_codes
from survtrack.core.tables import Tables
from survtrack.core.training import TrainingSet
from survtrack.models.cox.cox import Cox
from survtrack.models.cox.inference import grouped_standard_errors, proportional_hazards_p
from survtrack.models.fine_gray.fine_gray import FineGray
from survtrack.models.illness.regression import IllnessRegression
from survtrack.report.blocks import Section
from survtrack.stats.imputation import Pooled
from survtrack.study.design.plan import Plan
from survtrack.study.results.reading import StudyResult

_IMPUTATIONS = 20
# Where each fit is slow: for illness and death, or past so many rows.
_IMPUTATIONS_IF_SLOW = 5
_MANY_ROWS = 20_000


class HazardRatios(Analysis):
    """Adjusted hazard ratios from one unpenalised Cox model on all subjects, with a check of proportional hazards.

    Where events compete, it gives cause-specific and Fine-Gray ratios, and for illness and death a ratio for each
    transition. It runs unasked where the study has `cox` and up to 40 clinical columns.
    """

    name: ClassVar[str] = "hazard_ratios"
    takes_weights: ClassVar[bool] = True
    takes_causes: ClassVar[bool] = True
    takes_illness_death: ClassVar[bool] = True

    imputations: int | None = Field(
        None,
        ge=2,
        description="imputations to pool over where values are missing; by default 20, or 5 where fits are slow",
    )

    @classmethod
    def is_default(cls, plan: Plan) -> bool:
        clinical = plan.cohort.features.shape[1] - len(plan.cohort.omics)
        return 0 < clinical <= MOST_COLUMNS_UNASKED and any(candidate.name == "cox" for candidate in plan.candidates)

    def run(self, study: ComparedStudy) -> Tables:
        cohort = study.plan.cohort
        y = cohort.outcome
        usual = _IMPUTATIONS_IF_SLOW if y.end is not None or len(y) > _MANY_ROWS else _IMPUTATIONS
        completed = Completed.of(cohort, self.imputations or usual, study.plan.config.seed)
        features = completed.data.features
        if has_too_few_events(features, y.event, study.notes):
            return {}
        if y.causes is None:
            fits = [_cox_ratios(completed, 0, study.plan).assign(cause=None, kind=None)]
        else:
            fits = _by_cause(completed, study) if y.end is None else _by_transition(completed, study)
        terms = pd.DataFrame({"column": features.sources, "term": features.names})
        terms["reference"] = [completed.references.get(source) for source in features.sources]
        is_telling = sets_few_apart(features, subject_codes(len(cohort), cohort.groups))
        is_telling &= terms["reference"].isna().to_numpy()
        if is_telling.any():
            names = listed(terms["term"][is_telling])
            study.notes.append(
                f"No hazard ratio is shown for what sets under {FEWEST_SUBJECTS} subjects apart: {names}."
            )
        table = pd.concat([terms[~is_telling].join(fit) for fit in fits], ignore_index=True)
        return {HAZARD_RATIOS: table.assign(imputations=completed.count)} if len(table) else {}

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        return ratios_section(result)


def _by_cause(completed: Completed, study: ComparedStudy) -> list[pd.DataFrame]:
    y = completed.data.outcome
    causes = y.causes or ()
    fits = []
    for place, cause in enumerate(causes):
        if place == 0 or _has_enough(cause, y.of_cause(place).event, completed.data, study):
            fits.append(_cox_ratios(completed, place, study.plan).assign(cause=cause, kind=CAUSE_SPECIFIC))
    if refused := FineGray().refusal(y):
        study.notes.append(f"Subdistribution hazard ratios are left out: Fine-Gray does not take {refused}.")
    else:
        models = [FineGray().fit_prepared(data) for data in completed.copies()]
        ratios = _model_ratios(models, next(completed.copies()), study.plan)
        fits.append(ratios.assign(cause=causes[0], kind=SUBDISTRIBUTION))
    return fits


def _by_transition(completed: Completed, study: ComparedStudy) -> list[pd.DataFrame]:
    y = completed.data.outcome
    models = [IllnessRegression().fit_prepared(data) for data in completed.copies()]
    pooled = _pooled(models, next(completed.copies()), study.plan)
    is_stabilised = np.any([model.is_stabilised_ for model in models], axis=0)
    seen = (y.event, y.died_undiagnosed, y.event & np.asarray(y.died))
    fits = []
    for place, name in enumerate(TRANSITIONS):
        if place == 0 or _has_enough(name, seen[place], completed.data, study):
            own = Pooled(pooled.estimates[place], pooled.errors[place], pooled.freedom[place])
            ratios = ratio_table(own, models[0].scales_, is_stabilised[place])
            fits.append(ratios.assign(proportional_p=np.nan, cause=name, kind=TRANSITION))
    return fits


def _has_enough(name: str, happened: Flags, data: TrainingSet, study: ComparedStudy) -> bool:
    """Whether an event other than that of interest is common enough for ratios. If not, the user is told."""
    n_terms = len(data.features.names)
    if happened.sum() >= max(EVENTS_PER_TERM * n_terms, FEWEST_SUBJECTS):
        return True
    study.notes.append(f"Hazard ratios for {name} are left out: too few events for {n_terms} terms.")
    return False


def _pooled(models: Sequence[Cox | FineGray | IllnessRegression], first: TrainingSet, plan: Plan) -> Pooled:
    """From a fit to each imputation. A jackknife is slow, so that of the `first` stands for all."""
    errors = [model.standard_errors_ for model in models]
    if any(own is None for own in errors) or first.groups is not None or plan.cohort.weights is not None:
        errors = [grouped_standard_errors(models[0], first, plan.config.seed)]
    return Pooled.by_rubins_rules(np.array([model.coef_ for model in models]), np.array(errors))


def _model_ratios(models: Sequence[Cox | FineGray], first: TrainingSet, plan: Plan) -> pd.DataFrame:
    stabilised = [name for model in models for name in model.stabilised_]
    return ratio_table(_pooled(models, first, plan), models[0].scales_, np.isin(models[0].names_, stabilised))


def _cox_ratios(completed: Completed, place: int, plan: Plan) -> pd.DataFrame:
    """For the cause in that place. The check of proportional hazards gives its median p over the imputations."""
    sources = pd.Series(completed.data.features.sources)
    columns = sources.groupby(sources, sort=False).indices
    can_check = not completed.data.outcome.has_intervals and plan.cohort.weights is None
    models = []
    p_values = []
    for copy in completed.copies():
        data = copy.of_cause(place)
        models.append(model := Cox().fit_prepared(data))
        p_values.append(
            proportional_hazards_p(model, data, list(columns.values())) if can_check else [np.nan] * len(columns)
        )
    table = _model_ratios(models, next(completed.copies()).of_cause(place), plan)
    return table.assign(proportional_p=sources.map(dict(zip(columns, np.median(p_values, axis=0), strict=True))))
