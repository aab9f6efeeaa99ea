"""What predictions are scored against."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from survtrack.core.arrays import Flags, Floats, Integers
from survtrack.core.errors import UndefinedScoreError
from survtrack.core.outcome import Outcome
from survtrack.core.times.horizons import last_sound_time
from survtrack.metrics.binned_illness import BinnedIllness
from survtrack.metrics.binned_outcome import BinnedOutcome
from survtrack.metrics.censoring import Censoring
from survtrack.metrics.predictions import Predictions, Timeline
from survtrack.metrics.status import TimedStatus, require_observed_from_zero, status_at, status_since_entry
from survtrack.stats.pseudo_values import cached_pseudo_rmst, cached_pseudo_time_lost

if TYPE_CHECKING:
    from survtrack.metrics.metric import Metric


@dataclass(frozen=True)
class Measured:
    """A score. `influence()` gives each subject of the cohort its part in the score's sampling error.

    That is the derivative of the score by the logarithm of the subject's weight. The parts sum to zero.
    """

    value: float
    influence: Callable[[], Floats]


@dataclass(eq=False)
class Truth:
    """Censoring weights and pseudo-values come from every subject whose weight is above 0, and reach no model.

    A simulation may give `true_rmst` in place of pseudo-values.
    """

    outcome: Outcome
    timeline: Timeline
    true_rmst: Floats | None = None
    sampling_weights: Floats | None = None

    def __post_init__(self) -> None:
        self.weights = np.ones(len(self.outcome)) if self.sampling_weights is None else self.sampling_weights
        self._statuses: dict[bytes, TimedStatus] = {}

    def among(self, is_member: Flags) -> Self:
        """For subjects who are no random sample of the cohort, and may have been censored otherwise."""
        return replace(self, sampling_weights=self.weights * is_member)

    def measure(self, metric: Metric, rows: Integers, predicted: Predictions) -> Measured:
        """Every score is taken through here, so that landmark rows can be scored apart."""
        return metric.compute(self, rows, predicted)

    def mean(self, rows: Integers, values: Floats) -> Measured:
        """The weighted mean of a value for each of the `rows`."""
        shares = self.shares(rows)
        mean = float(shares @ values)
        return Measured(mean, lambda: self.by_subject(rows, shares * (values - mean)))

    def shares(self, rows: Integers) -> Floats:
        return self.weights[rows] / self.weights[rows].sum()

    def by_subject(self, rows: Integers, values: Floats) -> Floats:
        return np.bincount(rows, values, len(self.outcome)).astype(float, copy=False)

    def status(self, times: Floats) -> TimedStatus:
        """Under delayed entry, `times` count from each subject's entry."""
        if times.tobytes() not in self._statuses:
            find = status_at if self.timeline.since_entry is None else status_since_entry
            self._statuses[times.tobytes()] = find(self.outcome, times, self.weights)
        return self._statuses[times.tobytes()]

    def spared(self, rows: Integers, predicted: Predictions, times: Floats) -> Floats:
        """What was predicted of the `status` at those times."""
        return self.timeline.spared(predicted, self.outcome[rows], times)

    @cached_property
    def censoring(self) -> Censoring:
        return Censoring(self.outcome, self.weights)

    @cached_property
    def binned(self) -> BinnedOutcome | BinnedIllness:
        return BinnedOutcome.of(self.outcome, self.timeline.likelihood_grid, self.weights)

    @cached_property
    def rmst_targets(self) -> Floats:
        if self.true_rmst is not None:
            return self.true_rmst
        if self.outcome.end is not None:
            raise UndefinedScoreError("there are no pseudo-values for illness seen at visits, with death")
        require_observed_from_zero(self.outcome, "The RMST error")
        taus = self.timeline.taus
        is_member = self.weights > 0
        y = self.outcome[is_member]
        if np.ptp(self.weights[is_member]):
            raise UndefinedScoreError("pseudo-values take no sampling weights")
        if not is_member.all() and (not y.left.any() or taus[-1] > last_sound_time(y)):
            raise UndefinedScoreError(f"too few of the scored subjects are followed to time {taus[-1]:g}")
        targets = np.zeros((len(is_member), len(taus)))
        targets[is_member] = (
            cached_pseudo_rmst(y, taus) if y.causes is None else taus - cached_pseudo_time_lost(y, taus)[:, 0]
        )
        return targets
