"""Scores of stacked landmark rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.errors import UndefinedScoreError
from survtrack.core.outcome import Outcome
from survtrack.metrics.likelihood import FLOORED_ROWS
from survtrack.metrics.metric import Metric
from survtrack.metrics.predictions import Predictions, Timeline
from survtrack.metrics.scorer import Scorer
from survtrack.metrics.truth import Measured


@dataclass(eq=False, kw_only=True)
class LandmarkScorer(Scorer):
    """Each landmark is scored apart, with its own censoring weights, and the scores are averaged.

    A score of all rows together would take credit for knowing the time. `landmarks` has each row's.
    """

    landmarks: Floats

    def measure(self, metric: Metric, rows: Integers, predicted: Predictions) -> Measured:
        parts: list[tuple[Integers, Measured]] = []
        reason = "no row is scored"
        for landmark, (members, scorer) in self._by_landmark.items():
            is_own = self.landmarks[rows] == landmark
            if not is_own.any():
                continue
            try:
                parts.append(
                    (members, metric.compute(scorer, np.searchsorted(members, rows[is_own]), predicted[is_own]))
                )
            except UndefinedScoreError as error:
                reason = str(error)
        if not parts:
            raise UndefinedScoreError(reason)
        share = 1.0 if metric is FLOORED_ROWS else 1 / len(parts)

        def influence() -> Floats:
            by_row = np.zeros(len(self.outcome))
            for members, measured in parts:
                by_row[members] = share * measured.influence()
            return by_row

        return Measured(share * sum(measured.value for _, measured in parts), influence)

    @cached_property
    def _by_landmark(self) -> dict[float, tuple[Integers, Scorer]]:
        scorers = {}
        for landmark in np.unique(self.landmarks[self.weights > 0]).tolist():
            rows = np.flatnonzero(self.landmarks == landmark)
            true_rmst = None if self.true_rmst is None else self.true_rmst[rows]
            scorers[landmark] = rows, Scorer(self.outcome[rows], self.timeline, true_rmst, self.weights[rows])
        return scorers


def make_scorer(
    y: Outcome, timeline: Timeline, true_rmst: Floats | None, weights: Floats | None, landmarks: Floats | None
) -> Scorer:
    if landmarks is None:
        return Scorer(y, timeline, true_rmst, weights)
    return LandmarkScorer(y, timeline, true_rmst, weights, landmarks=landmarks)
