"""Every model as a classifier of survival time: scores, confusion matrices and ROC curves on held-out rows."""

import numpy as np
import pandas as pd

from survtrack.core.errors import InputError, listed
from survtrack.core.settings import Settings
from survtrack.core.times.classes import TimeClasses
from survtrack.core.times.horizons import last_sound_time
from survtrack.models.classes.base import TimeClassifier
from survtrack.models.classes.evidence import foretells_censoring
from survtrack.prepare.preparer import Preparer
from survtrack.study.class_tables import class_tables
from survtrack.study.design.plan import Plan
from survtrack.workflows.analyses.permutation_importance import held_out_falls
from survtrack.workflows.analysis import Finished

_LOGGED_SPLITS = 5
# Permutation importance goes beside each network's connection weights, unless the table is wide.
_SHUFFLES, _MOST_SHUFFLED = 5, 100


class Options(Settings):
    """It has none: the classes are the study's `cuts`."""


def by_default(plan: Plan) -> bool:
    return bool(plan.config.cuts or _classifiers(plan)) and plan.cohort.outcome.entry is None


def check(plan: Plan, _options: Options) -> None:
    y = plan.cohort.outcome
    if y.entry is not None:
        raise InputError("Classification scores do not take delayed entry. Set analyses.classes=false.")
    for classifier in _classifiers(plan):
        classifier.classes_for(y)
    classes = _classes(plan)
    classes.check_supported(y)
    if classes.cuts[-1] > last_sound_time(y):
        raise InputError(
            f"The cut of {classes.labels[-1]} is too late: few subjects are still observed, so scores there are "
            f"unsound. Keep `cuts` at or below {last_sound_time(y):g} {y.unit or 'in the unit of the table'}."
        )


def run(finished: Finished, _options: Options) -> dict[str, pd.DataFrame]:
    plan, classes = finished.plan, _classes(finished.plan)
    table, survival, falls = plan.cohort.features, {}, []
    for label, results in finished.results.items():
        fits = list(finished.fold_models(label))
        survival[label] = [fit.survival(fit.prepare(table.iloc[split.test]), classes.edges) for split, fit in fits]
        if "connection_weights" in results[0].records and table.shape[1] <= _MOST_SHUFFLED:
            falls.append(held_out_falls(plan, label, fits, _SHUFFLES))
    _note_foretold_censoring(finished, classes)
    shuffled = {"network_shuffles": pd.concat(falls, ignore_index=True)} if falls else {}
    return class_tables(plan, classes, survival) | _loss_steps(finished) | shuffled


def _note_foretold_censoring(finished: Finished, classes: TimeClasses) -> None:
    cohort = finished.plan.cohort
    features = Preparer(omics=cohort.omics, columns="clinical").fit(cohort.features).transform(cohort.features)
    if len(columns := np.unique(features.sources[foretells_censoring(features, cohort.outcome, classes.edges[-1])])):
        finished.notes.append(
            f"Who is censored before {classes.labels[-1]} depends on {listed(columns)}. Classifiers that train on "
            "censoring weights ignore such a column. Weighted scores lean towards the subjects followed for longer."
        )


def _loss_steps(finished: Finished) -> dict[str, pd.DataFrame]:
    """Each network's losses in the form that MLflow draws as curves."""
    tables = [
        pd.DataFrame({"model": label, "metric": f"{part}_split_{k}", "step": losses["epoch"], "value": losses[part]})
        for label, results in finished.results.items()
        for k, result in enumerate(results[:_LOGGED_SPLITS])
        if (losses := result.records.get("class_losses"))
        for part in ("training", "validation")
    ]
    return {"loss": pd.concat(tables, ignore_index=True)} if tables else {}


def _classifiers(plan: Plan) -> list[TimeClassifier]:
    return [model for candidate in plan.candidates if isinstance(model := candidate.pipeline.model, TimeClassifier)]


def _classes(plan: Plan) -> TimeClasses:
    own = [cut for classifier in _classifiers(plan) for cut in classifier.cuts]
    return TimeClasses.of(plan.config.cuts or own or plan.timeline.taus.tolist(), plan.cohort.outcome.unit)
