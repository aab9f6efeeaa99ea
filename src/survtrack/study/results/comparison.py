"""Mean scores and paired differences, with intervals from the subjects."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from survtrack.core.arrays import Flags, Integers
from survtrack.core.outcome import Outcome
from survtrack.core.splits import group_codes
from survtrack.metrics.estimates import MeanScore, ScoredRows
from survtrack.metrics.scorer import AT_ONE_TIME, METRICS
from survtrack.metrics.truth import Truth
from survtrack.stats.paired import corrected_t, holm, wilcoxon_p
from survtrack.study.design.plan import Plan
from survtrack.study.running.tasks import TaskResult

_COMPARISON_COLUMNS = ["model", "other", "metric", "difference", "low", "high", "p", "wilcoxon_p", "splits", "test"]


def scored_rows(
    plan: Plan, results: Mapping[str, list[TaskResult]], is_member: Flags | None = None
) -> dict[str, list[ScoredRows]]:
    """For each model, its test rows in each split: all of them, or those of a subgroup."""
    scorers = plan.scorers(is_member)
    places = [slice(None) if is_member is None else is_member[split.test] for split in plan.splits]

    def weight(truth: Truth, rows: Integers) -> float:
        """Random folds are alike, but a centre of ten must not count as one of a thousand."""
        return 1.0 if plan.has_random_splits else float(truth.weights[rows].sum())

    plain = {candidate.label for candidate in plan.candidates if candidate.is_plain_regression}
    return {
        label: [
            ScoredRows(
                scorer, split.test[own], result.predictions[own], weight(scorer, split.test[own]), label in plain
            )
            for scorer, split, own, result in zip(scorers, plan.splits, places, folds, strict=True)
        ]
        for label, folds in results.items()
    }


def _with_cause_first(scored: dict[str, list[ScoredRows]], y: Outcome, place: int) -> dict[str, list[ScoredRows]]:
    """For scores of the curves alone. To those, all competing events are alike."""
    own = y.of_cause(place)
    outcome = replace(y, right=own.right, competing=(y.of_any_cause.event & ~own.event).astype(np.int64))
    truths: dict[Truth, Truth] = {}

    def turned(split: ScoredRows) -> ScoredRows:
        truth = truths.setdefault(split.truth, replace(split.truth, outcome=outcome))
        curves = split.predicted.curves.with_cause_first(place)
        return replace(split, truth=truth, predicted=replace(split.predicted, curves=curves))

    return {model: [turned(split) for split in splits] for model, splits in scored.items()}


def _among(split: ScoredRows, is_own: Flags) -> ScoredRows:
    return replace(split, rows=split.rows[is_own], predicted=split.predicted[is_own])


class Comparison:
    """`results` holds each model's results in the order of the plan's splits."""

    def __init__(self, plan: Plan, results: Mapping[str, list[TaskResult]]) -> None:
        self.plan = plan
        self.groups = group_codes(len(plan.cohort), plan.cohort.groups)
        self.rows = scored_rows(plan, results)
        self.scores = {
            label: {name: MeanScore.of(metric, splits, self.groups) for name, metric in METRICS.items()}
            for label, splits in self.rows.items()
        }
        self.metrics = [name for name in METRICS if any(len(own[name].values) for own in self.scores.values())]

    def summary(self) -> pd.DataFrame:
        rows = []
        for model, metric in itertools.product(self.scores, self.metrics):
            score = self.scores[model][metric]
            found = score.estimate.within(*METRICS[metric].bounds)
            rows.append((model, metric, found.mean, found.low, found.high, len(score.values)))
        return pd.DataFrame(rows, columns=["model", "metric", "mean", "low", "high", "splits"])

    def by_time(self) -> pd.DataFrame:
        rows = []
        for cause, scored in self._rows_by_cause():
            for model, splits in scored.items():
                for landmark, own in self._by_landmark(splits):
                    for time, metric_at in itertools.product(self.plan.timeline.reported_times, AT_ONE_TIME):
                        metric = metric_at(time)
                        found = MeanScore.of(metric, own, self.groups).estimate.within(*metric.bounds)
                        rows.append((model, cause, landmark, time, metric.name, found.mean, found.low, found.high))
        return pd.DataFrame(rows, columns=["model", "cause", "landmark", "time", "metric", "value", "low", "high"])

    def _by_landmark(self, splits: list[ScoredRows]) -> Iterator[tuple[float | None, list[ScoredRows]]]:
        landmarks = self.plan.cohort.landmarks
        if landmarks is None:
            yield None, splits
            return
        for landmark in np.unique(landmarks).tolist():
            yield landmark, [_among(split, landmarks[split.rows] == landmark) for split in splits]

    def _rows_by_cause(self) -> Iterator[tuple[str | None, dict[str, list[ScoredRows]]]]:
        """Each cause in turn as the event of interest. Whether a death came without illness is not seen."""
        y = self.plan.cohort.outcome
        causes = y.causes or (None,)
        yield causes[0], self.rows
        for place in range(1, len(causes)) if y.competing is not None else ():
            yield causes[place], _with_cause_first(self.rows, y, place)

    def differences(self) -> pd.DataFrame:
        """Each later model minus each earlier one.

        Holm's adjustment runs within a metric and a question: does any model beat km, or Cox, or does any ablation
        differ from its model? The other pairs are one more family.
        """
        rows = []
        for metric, (other, model) in itertools.product(self.metrics, itertools.combinations(self.scores, 2)):
            difference = self.scores[model][metric] - self.scores[other][metric]
            found = difference.estimate
            values = difference.values
            tests = found.p, wilcoxon_p(values), len(values), "subjects", corrected_t(values, self.plan.test_to_train).p
            rows.append((model, other, metric, found.mean, found.low, found.high, *tests))
        table = pd.DataFrame(rows, columns=[*_COMPARISON_COLUMNS, "corrected_t_p"])
        families = np.array([self._family(*pair) for pair in zip(table["model"], table["other"], strict=True)])
        by_family = table.groupby(["metric", families])["p"]
        table.insert(7, "holm_p", by_family.transform(lambda p: holm(p.to_numpy(float))))
        return table

    def _family(self, model: str, other: str) -> str:
        if self.plan.config.variants.get(model, ("",))[0] == other:
            return f"ablations of {other}"
        return next((reference for reference in ("km", "cox") if reference in (model, other)), "")

    def best(self) -> str | None:
        """The model with the best mean lead score; the earlier one in a tie."""
        lead = METRICS[self.plan.lead_metric]
        means = pd.Series({label: lead.sign * own[lead.name].estimate.mean for label, own in self.scores.items()})
        return str(means.idxmax()) if means.notna().any() else None
