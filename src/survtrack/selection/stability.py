"""Stability selection (Meinshausen and Buehlmann) on the Cox lasso path."""

import math
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, PositiveInt

from survtrack.core.arrays import Flags, Floats
from survtrack.core.splits import holdout
from survtrack.core.stored import Stored
from survtrack.core.tables import Records, TableSpec
from survtrack.core.training import TrainingSet
from survtrack.models.cox.path import Design, penalty_grid
from survtrack.models.cox.penalised import start_path
from survtrack.selection.base import Selector

_PENALTIES = 100
_SMALLEST_SHARE = 0.01
# Only the order of entry is used, which a rough solution gets right.
_TOLERANCE = 1e-3

STABILITY = TableSpec("stability", ["feature", "score", "expected_false"], per_subject=False)


class StabilitySelection(Selector):
    """Keeps features that are among the first q on the Cox lasso path in most half-samples.

    Of p features, at most q^2 / ((2 threshold - 1) p) are expected to be kept falsely, and the default q makes
    that about 1. `top` keeps that many of the best instead, with no such bound.
    """

    takes_intervals: ClassVar[bool] = False

    threshold: Annotated[float, Field(gt=0.5, le=1)] = 0.6
    q: PositiveInt | None = None
    n_subsamples: PositiveInt = 100
    top: PositiveInt | None = None

    stored = Stored(optional=["names_", "expected_false_", "scores_"])

    def _choose(self, data: TrainingSet, candidates: Flags) -> Flags:
        p = int(candidates.sum())
        margin = 2 * self.threshold - 1
        q = min(self.q or max(round(math.sqrt(margin * p)), 2), p)
        self.names_ = data.features.names[candidates]
        self.expected_false_ = q**2 / (margin * p)
        self.scores_ = self._remembered(data, {"top"}, lambda: self._shares(data, candidates, q))
        if self.top is None:
            return self.scores_ >= self.threshold
        return np.isin(np.arange(p), np.argsort(-self.scores_, kind="stable")[: self.top]) & (self.scores_ > 0)

    def records(self) -> Records:
        seen = self.scores_ > 0
        bound = np.full(seen.sum(), self.expected_false_)
        return STABILITY.record(feature=self.names_[seen], score=self.scores_[seen], expected_false=bound)

    def _shares(self, data: TrainingSet, candidates: Flags, q: int) -> Floats:
        """Half-samples come in complementary pairs, keep groups together, and leave clinical columns unpenalised."""
        design = Design.of(data.features.values, data.weights, candidates.astype(float), l1_ratio=1.0)
        counts = np.zeros(len(candidates))
        for number in range(self.n_subsamples):
            half = holdout(data.outcome, data.groups, 0.5, self.random_state or 0, number // 2).is_test == number % 2
            if not data.outcome.event[half].any():
                continue
            path = start_path(design, data, data.features, data.weights * half)
            path.advance(penalty_grid(path.largest_penalty, _SMALLEST_SHARE, _PENALTIES), _TOLERANCE, most=q)
            entered = np.flatnonzero(candidates & (path.debut > 0))
            # Of those that enter within one step, the largest came first.
            counts[entered[np.lexsort((-np.abs(path.solution[entered]), -path.debut[entered]))[:q]]] += 1
        return counts[candidates] / self.n_subsamples
