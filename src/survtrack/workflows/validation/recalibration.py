"""A frozen model, updated to the cohort that it was validated on."""

import copy
from dataclasses import replace

import numpy as np

from survtrack.compose.pipeline import Pipeline
from survtrack.core.arrays import Integers
from survtrack.core.errors import InputError
from survtrack.core.splits import Split, independent_events, k_fold
from survtrack.core.training import Features, TrainingSet
from survtrack.metrics.predictions import Predictions
from survtrack.models.recalibrated import Recalibrated
from survtrack.study.design.plan import Plan

_FOLDS = 5
_FEWEST_EVENTS = 20


def cross_validated(model: Pipeline, plan: Plan, features: Features) -> tuple[Plan, list[Predictions]]:
    """Folds of the plan's scored subjects, and what an update that never saw a fold predicts for it."""
    rows = plan.splits[0].test
    y = plan.cohort.outcome[rows]
    groups = plan.cohort.groups_of(rows)
    if (events := independent_events(y, groups)) < _FEWEST_EVENTS:
        raise InputError(
            f"Updating a model takes {_FEWEST_EVENTS} independent events or more, and this cohort has {events}. "
            "Leave out --recalibrate."
        )
    splits = []
    predictions = []
    for fold in k_fold(y, groups, _FOLDS, plan.config.seed):
        tested = rows[fold.test]
        splits.append(Split(0, fold.fold, np.isin(np.arange(len(plan.cohort)), tested)))
        updated = recalibrated(model, plan, features, rows[fold.train])
        predictions.append(updated.predictions(features[tested], plan.timeline))
    return replace(plan, splits=splits), predictions


def recalibrated(model: Pipeline, plan: Plan, features: Features, rows: Integers) -> Pipeline:
    """A copy that reads and checks its columns as before. `features` has a row for each of the cohort's."""
    y = plan.cohort.outcome[rows]
    weights = plan.scorer.weights[rows]
    data = TrainingSet(model.selected(features[rows]), y, weights / weights.mean(), plan.cohort.groups_of(rows))
    updated = copy.copy(model)
    updated.model = Recalibrated()
    updated.model_ = Recalibrated.of(model.model_, plan.timeline.horizon, data)
    updated.time_unit_ = y.unit
    updated.follow_up_ = y.follow_up
    updated.knots_ = updated.model_.knots_
    updated.median_risk_ = float(np.median(updated.predict(features[rows])))
    return updated
