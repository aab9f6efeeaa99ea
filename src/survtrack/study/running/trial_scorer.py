"""The scoring of one configuration within one outer fold's training rows."""

from dataclasses import replace
from typing import Any

import pandas as pd

from survtrack.cohort.cohort import Cohort
from survtrack.core.arrays import Integers
from survtrack.core.splits import Split, holdout, inner_splits
from survtrack.core.training import Features, TrainingSet, relative
from survtrack.metrics.binned_outcome import likelihood_grid
from survtrack.metrics.landmarks import make_scorer
from survtrack.metrics.predictions import Timeline
from survtrack.metrics.scorer import METRICS, lead_metric
from survtrack.study.design.candidates import Candidate


class TrialScorer:
    """Scores settings by cross-validation within `rows`, or on one held-out `share` of them.

    Each inner fold is prepared once, for all trials.
    """

    def __init__(
        self,
        candidate: Candidate,
        cohort: Cohort,
        rows: Integers,
        timeline: Timeline,
        folds: int,
        seed: int,
        share: float | None = None,
        unlabeled: pd.DataFrame | None = None,
    ) -> None:
        self.candidate = candidate
        self.seed = seed
        self.unlabeled = unlabeled
        self.table = cohort.features.iloc[rows]
        self.y = cohort.outcome[rows]
        self.groups = cohort.groups_of(rows)
        weights = relative(cohort.weights_of(rows))
        self.metric = lead_metric(self.y)
        # The study's own grid was placed with the test rows' outcomes, so the search gets another.
        self.scorer = make_scorer(
            self.y,
            replace(timeline, likelihood_grid=likelihood_grid(self.y), since_entry=None),
            None,
            weights,
            cohort.landmarks_of(rows),
        )
        self.splits = inner_splits(self.y, self.groups, folds, seed)
        if share and self.splits:
            self.splits = [holdout(self.y, self.groups, max(share, 1 / len(self.y)), seed)]
        self._prepared: dict[tuple[int, str], tuple[TrainingSet, Features]] = {}
        self._scores: dict[tuple[str, int], float] = {}

    def score(self, params: dict[str, Any], split: Split, budget: dict[str, int] | None = None) -> float:
        """A fit that ended within a smaller `budget` would end the same within this one, and is not repeated."""
        settled = (repr(params), split.fold)
        within_budget = (repr((params, budget)), split.fold)
        for key in (settled, within_budget):
            if key in self._scores:
                return self._scores[key]
        pipeline = self.candidate.configured(params | self.candidate.shortcuts | (budget or {}), self.seed)
        training, held_out = self._prepare(split, params)
        predicted = pipeline.fit_prepared(training).predictions(
            held_out, self.scorer.timeline, [METRICS[self.metric].needs]
        )
        score = self.scorer.scores(split.test, predicted, [self.metric]).values[self.metric]
        was_cut_short = budget and pipeline.used_whole_budget()
        self._scores[within_budget if was_cut_short else settled] = score
        return score

    def _prepare(self, split: Split, params: dict[str, Any]) -> tuple[TrainingSet, Features]:
        settings = {name: value for name, value in params.items() if name.startswith("preparer__")}
        key = (split.fold, repr(settings))
        if key not in self._prepared:
            preparer = self.candidate.configured(settings, self.seed).new_preparer()
            groups = None if self.groups is None else self.groups[split.train]
            features = preparer.fit(self.table.iloc[split.train], groups=groups).transform(self.table)
            unlabeled = None if self.unlabeled is None else preparer.transform(self.unlabeled)
            everyone = TrainingSet(features, self.y, self.scorer.weights, self.groups, unlabeled=unlabeled)
            self._prepared[key] = everyone[split.train], features[split.test]
        return self._prepared[key]
