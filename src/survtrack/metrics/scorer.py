"""Every score of a model's predictions, at times that are fixed for the whole study."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.errors import UndefinedScoreError
from survtrack.core.outcome import Outcome
from survtrack.core.storage import Storable
from survtrack.metrics.auc import mean_auc
from survtrack.metrics.brier import integrated_brier_score
from survtrack.metrics.concordance import concordance, uno_concordance
from survtrack.metrics.likelihood import PROBABILITY_FLOOR, mean_log_likelihood, outcome_probabilities
from survtrack.metrics.status import Status, require_observed_from_zero, status_at
from survtrack.stats.pseudo_values import cached_pseudo_rmst

_BRIER_TIMES = 20


@dataclass(frozen=True)
class Metric:
    label: str
    higher_is_better: bool
    bounds: tuple[float, float] = (0.0, 1.0)


METRICS = {
    "c_index": Metric("Harrell C", True),
    "uno_c": Metric("Uno C", True),
    "auc": Metric("AUC", True),
    "ibs": Metric("IBS", False),
    "log_likelihood": Metric("Log-likelihood", True, (-np.inf, 0.0)),
    "mae": Metric("RMST MAE", False, (0.0, np.inf)),
    "mse": Metric("RMST MSE", False, (0.0, np.inf)),
}
# Recorded beside the scores, but no measure of skill.
FLOORED_ROWS = "floored_rows"


def lead_metric(y: Outcome) -> str:
    """The proper score that tunes and ranks models."""
    return "log_likelihood" if y.has_intervals or y.entry is not None else "ibs"


@dataclass(frozen=True, eq=False)
class Timeline:
    """The RMST times, the likelihood's bin edges, and the horizon of every other score."""

    horizon: float
    taus: Floats
    likelihood_grid: Floats

    @property
    def brier_times(self) -> Floats:
        times = np.linspace(self.likelihood_grid[0], self.horizon, _BRIER_TIMES + 1)[1:-1]
        # Rounded, so that none differs from a tau by its last digit alone.
        return np.array([*(float(f"{time:.10g}") for time in times), self.horizon])

    @property
    def times(self) -> Floats:
        """Every time at which a curve is needed."""
        return np.unique([*self.brier_times, *self.likelihood_grid, *self.taus])


@dataclass(frozen=True, eq=False)
class Predictions(Storable):
    """For some subjects: risks, survival at a timeline's `times`, and RMST at its `taus`."""

    risk: Floats
    survival: Floats
    rmst: Floats

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.risk[rows], self.survival[rows], self.rmst[rows])


@dataclass(frozen=True)
class Scores(Storable):
    """A score that is undefined is NaN in `values`, and has its reason in `reasons`."""

    values: dict[str, float]
    reasons: dict[str, str]


@dataclass(eq=False)
class Scorer:
    """Scores subsets of a cohort. Its censoring weights and pseudo-values come from all of `outcome`.

    They serve scoring alone and reach no model. A simulation may give `true_rmst` in place of pseudo-values.
    """

    outcome: Outcome
    timeline: Timeline
    true_rmst: Floats | None = None

    def scores(self, rows: Integers, predicted: Predictions, metrics: Iterable[str] | None = None) -> Scores:
        values, reasons = {}, {}
        for metric in metrics or [*METRICS, FLOORED_ROWS]:
            try:
                values[metric] = float(getattr(self, f"_{metric}")(rows, predicted))
            except UndefinedScoreError as error:
                values[metric], reasons[metric] = np.nan, str(error)
        return Scores(values, reasons)

    @cached_property
    def status(self) -> Status:
        return status_at(self.outcome, self.timeline.brier_times)

    @cached_property
    def rmst_targets(self) -> Floats:
        if self.true_rmst is not None:
            return self.true_rmst
        require_observed_from_zero(self.outcome, "The RMST error")
        return cached_pseudo_rmst(self.outcome, self.timeline.taus)

    def _survival_at(self, predicted: Predictions, times: Floats) -> Floats:
        return predicted.survival[:, np.searchsorted(self.timeline.times, times)]

    def _probabilities(self, rows: Integers, predicted: Predictions) -> Floats:
        grid = self.timeline.likelihood_grid
        return outcome_probabilities(self.outcome[rows], self._survival_at(predicted, grid), grid)

    def _c_index(self, rows: Integers, predicted: Predictions) -> float:
        return concordance(self.outcome[rows], predicted.risk)

    def _uno_c(self, rows: Integers, predicted: Predictions) -> float:
        return uno_concordance(self.outcome[rows], predicted.risk, self.timeline.horizon, self.outcome)

    def _auc(self, rows: Integers, predicted: Predictions) -> float:
        return mean_auc(self.status[rows], -self._survival_at(predicted, self.timeline.brier_times))

    def _ibs(self, rows: Integers, predicted: Predictions) -> float:
        times = self.timeline.brier_times
        return integrated_brier_score(self.status[rows], self._survival_at(predicted, times), times)

    def _log_likelihood(self, rows: Integers, predicted: Predictions) -> float:
        return mean_log_likelihood(self._probabilities(rows, predicted))

    def _floored_rows(self, rows: Integers, predicted: Predictions) -> float:
        return (self._probabilities(rows, predicted) < PROBABILITY_FLOOR).sum()

    def _mae(self, rows: Integers, predicted: Predictions) -> float:
        return np.abs(predicted.rmst - self.rmst_targets[rows]).mean()

    def _mse(self, rows: Integers, predicted: Predictions) -> float:
        return np.square(predicted.rmst - self.rmst_targets[rows]).mean()
