"""Every model as a classifier of survival time: scores, confusion matrices and ROC curves on held-out rows."""

from typing import ClassVar

import numpy as np
import pandas as pd

from survtrack.analyses.base import Analysis, ComparedStudy
from survtrack.analyses.importance.permutation_importance import held_out_falls
from survtrack.analyses.performance.classes.scoring import class_tables
from survtrack.analyses.performance.classes.section import classes_section
from survtrack.analyses.performance.classes.tables import LOSS, NETWORK_SHUFFLES
from survtrack.core.errors import InputError, listed
from survtrack.core.tables import Tables
from survtrack.core.times.classes import TimeClasses
from survtrack.core.times.horizons import last_sound_time
from survtrack.models.base import SurvivalModel
from survtrack.models.classes.ann import CLASS_LOSSES, CONNECTION_WEIGHTS
from survtrack.models.classes.evidence import foretells_censoring
from survtrack.prepare.preparer import Preparer
from survtrack.report.blocks import Section
from survtrack.study.design.plan import Plan
from survtrack.study.results.reading import StudyResult

_LOGGED_SPLITS = 5
# Permutation importance goes beside each network's connection weights, unless the table is wide.
_SHUFFLES = 5
_MOST_SHUFFLED = 100


class Classes(Analysis):
    """Scores every model as a classifier of survival time, with confusion matrices and ROC curves.

    It runs unasked where the study has `cuts` or a classifier.
    """

    name: ClassVar[str] = "classes"

    @classmethod
    def is_default(cls, plan: Plan) -> bool:
        return bool(plan.config.cuts or _classifiers(plan)) and plan.cohort.outcome.entry is None

    def check(self, plan: Plan) -> None:
        y = plan.cohort.outcome
        if y.entry is not None:
            raise InputError("Classification scores do not take delayed entry. Set analyses.classes=false.")
        classes = _classes(plan)
        classes.check_supported(y)
        if classes.cuts[-1] > last_sound_time(y):
            raise InputError(
                f"The cut of {classes.labels[-1]} is too late: few subjects are still observed, so scores there are "
                f"unsound. Keep `cuts` at or below {last_sound_time(y):g} {y.unit or 'in the unit of the table'}."
            )

    def run(self, study: ComparedStudy) -> Tables:
        plan = study.plan
        classes = _classes(study.plan)
        table = plan.cohort.features
        survival = {}
        falls = []
        for label, results in study.results.items():
            fits = list(study.fold_models(label))
            survival[label] = [fit.survival(fit.prepare(table.iloc[split.test]), classes.edges) for split, fit in fits]
            if CONNECTION_WEIGHTS.name in results[0].records and table.shape[1] <= _MOST_SHUFFLED:
                falls.append(held_out_falls(plan, label, fits, _SHUFFLES))
        _note_foretold_censoring(study, classes)
        shuffled = {NETWORK_SHUFFLES: pd.concat(falls, ignore_index=True)} if falls else {}
        return class_tables(plan, classes, survival) | _loss_steps(study) | shuffled

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        return classes_section(result)


def _note_foretold_censoring(study: ComparedStudy, classes: TimeClasses) -> None:
    cohort = study.plan.cohort
    features = Preparer(omics=cohort.omics, columns="clinical").fit(cohort.features).transform(cohort.features)
    if len(columns := np.unique(features.sources[foretells_censoring(features, cohort.outcome, classes.edges[-1])])):
        study.notes.append(
            f"Who is censored before {classes.labels[-1]} depends on {listed(columns)}. Classifiers that train on "
            "censoring weights ignore such a column. Weighted scores lean towards the subjects followed for longer."
        )


def _loss_steps(study: ComparedStudy) -> Tables:
    """Each network's losses in the form that MLflow draws as curves."""
    tables = [
        pd.DataFrame({"model": label, "metric": f"{part}_split_{k}", "step": losses["epoch"], "value": losses[part]})
        for label, results in study.results.items()
        for k, result in enumerate(results[:_LOGGED_SPLITS])
        if (losses := result.records.get(CLASS_LOSSES.name))
        for part in ("training", "validation")
    ]
    return {LOSS: pd.concat(tables, ignore_index=True)} if tables else {}


def _classifiers(plan: Plan) -> list[SurvivalModel]:
    """One whose cuts do not suit the outcome is refused here."""
    models = [candidate.pipeline.model for candidate in plan.candidates]
    return [model for model in models if model.time_classes(plan.cohort.outcome)]


def _classes(plan: Plan) -> TimeClasses:
    own = [cut for classifier in _classifiers(plan) for cut in classifier.get_params()["cuts"]]
    return TimeClasses.of(plan.config.cuts or own or plan.timeline.taus.tolist(), plan.cohort.outcome.unit)
