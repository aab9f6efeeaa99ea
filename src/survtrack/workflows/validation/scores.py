"""A frozen model's predictions for another cohort, put through a study's own comparison."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from survtrack.core.splits import group_codes
from survtrack.core.training import Features, TrainingSet
from survtrack.metrics.predictions import Predictions
from survtrack.metrics.scorer import METRICS
from survtrack.models.marginal import KaplanMeier
from survtrack.stats.paired import Estimate
from survtrack.study.design.plan import Plan
from survtrack.study.results.comparison import Comparison
from survtrack.study.results.events import Events
from survtrack.study.results.validation import OWN_CURVE, Scored
from survtrack.study.running.search import SearchResult
from survtrack.study.running.tasks import TaskResult


def score_frozen(plan: Plan, label: str, predicted: Predictions, notes: list[str]) -> tuple[Scored, Estimate]:
    """The plan has one split. Also gives by how much the IBS exceeds that of the cohort's own curve."""
    rows = plan.splits[0].test
    no_columns = Features.numbered(np.empty((len(rows), 0)))
    own_curve = KaplanMeier().fit_prepared(
        TrainingSet(no_columns, plan.cohort.outcome[rows], plan.scorer.weights[rows])
    )
    by_model = {label: [predicted], OWN_CURVE: [own_curve.predictions(no_columns, plan.timeline)]}
    results = _as_results(plan, by_model)
    events = Events(plan.cohort.outcome.causes)
    for name, reason in results[label][0].scores.reasons.items():
        if name in METRICS:
            notes.append(f"{events.label(name)} is missing: {reason}.")
    comparison = Comparison(plan, results)
    excess = comparison.scores[label]["ibs"] - comparison.scores[OWN_CURVE]["ibs"]
    return _tables(plan, comparison, by_model, label), excess.estimate


def with_cross_validated(scored: Scored, plan: Plan, label: str, folds: list[Predictions]) -> Scored:
    """With one more model, whose `folds` follow the plan's splits."""
    by_model = {label: folds}
    added = _tables(plan, Comparison(plan, _as_results(plan, by_model)), by_model, label)
    return replace(
        scored,
        summary=pd.concat([scored.summary, added.summary], ignore_index=True),
        scores_by_time=pd.concat([scored.scores_by_time, added.scores_by_time], ignore_index=True),
        predictions=pd.concat([scored.predictions, added.predictions], ignore_index=True),
    )


def _as_results(plan: Plan, by_model: Mapping[str, list[Predictions]]) -> dict[str, list[TaskResult]]:
    no_search = SearchResult(plan.lead_metric, {}, [])
    return {
        label: [
            TaskResult(no_search, 0.0, 0.0, predicted, plan.scorer.scores(split.test, predicted), {})
            for split, predicted in zip(plan.splits, folds, strict=True)
        ]
        for label, folds in by_model.items()
    }


def _tables(plan: Plan, comparison: Comparison, by_model: Mapping[str, list[Predictions]], chosen: str) -> Scored:
    cohort = plan.cohort
    subjects = cohort.outcome.to_frame().assign(repeat=0, group=group_codes(len(cohort), cohort.groups))
    if cohort.weights is not None and np.ptp(cohort.weights[cohort.weights > 0]):
        subjects["weight"] = cohort.weights
    tables = []
    for label, folds in by_model.items():
        parts = [
            subjects.iloc[split.test].assign(model=label, fold=split.fold).join(own.to_frame().set_axis(split.test))
            for split, own in zip(plan.splits, folds, strict=True)
        ]
        # Figures take every model's subjects to be in one order.
        tables.append(pd.concat(parts).sort_index())
    predictions = pd.concat(tables, ignore_index=True)
    y = cohort.outcome
    return Scored(
        chosen, comparison.summary(), comparison.by_time(), predictions, plan.timeline, y.unit, Events(y.causes)
    )
