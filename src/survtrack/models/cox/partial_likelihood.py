"""Cox's partial likelihood with Efron's ties, weights and delayed entry."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from survtrack.core.arrays import Array, Floats, Integers
from survtrack.core.outcome import Outcome
from survtrack.core.privacy import FEWEST_SUBJECTS, run_ends
from survtrack.core.stored import Storable, Stored
from survtrack.models.equation.uncertainty import StepUncertainty
from survtrack.stats.matrices import weighted_gram


class StepBaseline(Storable):
    """A cumulative hazard that jumps at the event times.

    Until its steps are pooled, it also has the number of `events` at each, and the jumps of no covariates in `plain`.
    """

    stored = Stored("times", "cumulative", optional=["events", "plain"])
    events: Array | None = None

    def __init__(
        self, times: Floats, cumulative: Floats, events: Array | None = None, plain: Floats | None = None
    ) -> None:
        self.times = times
        self.cumulative = cumulative
        self.events = events
        self.plain = plain

    def pool_steps(self, exact_at: ArrayLike = ()) -> None:
        """Share out each five events' rise as if there were no covariates. Nothing changes at the times `exact_at`.

        A step is one over the summed hazard ratios of those at risk. So two steps in a row give the exact ratio of
        the subject who left in between, and the ratio of a few columns gives their values.
        """
        if self.events is None:
            return
        starts = np.unique([0, *np.searchsorted(self.times, exact_at, side="right"), len(self.times)])
        ends = np.concatenate([a + run_ends(self.events[a:b], FEWEST_SUBJECTS) for a, b in pairwise(starts)])
        guide = np.cumsum(self.events if self.plain is None else self.plain)
        self.cumulative = np.interp(guide, np.append(0, guide[ends]), np.append(0.0, self.cumulative[ends]))
        self.events = self.plain = None

    def __call__(self, times: Floats) -> Floats:
        return np.append(0.0, self.cumulative)[np.searchsorted(self.times, times, side="right")]


class PartialLikelihood:
    """The k-th of d tied events faces the risk set less k / d of the tied subjects' own risk."""

    def __init__(self, x: Floats, y: Outcome, weights: Floats) -> None:
        self.x = x
        self.weights = weights
        events = np.flatnonzero(y.event)
        self.events = events[np.argsort(y.left[events], kind="stable")]
        self.times, first, self.slot, tied = np.unique(
            y.left[self.events], return_index=True, return_inverse=True, return_counts=True
        )
        self.fraction = (np.arange(len(events)) - first[self.slot]) / tied[self.slot]
        self.mean_weight = (np.bincount(self.slot, weights[self.events]) / tied)[self.slot]
        # A subject is at risk at event times number entered, ..., exited - 1.
        self.entered = np.searchsorted(self.times, y.at_risk_after, side="right")
        self.exited = np.searchsorted(self.times, y.left, side="right")
        self.leaving = _summing(np.column_stack((self.exited, self.entered)), [1.0, -1.0], len(self.times) + 1)
        self.dying = _summing(np.where(y.event, self.exited - 1, len(self.times))[:, None], [1.0], len(self.times) + 1)
        self.start = np.zeros(x.shape[1])

    def penalty(self, ridge: Floats) -> Floats:
        return np.diag(ridge)

    def __call__(self, beta: Floats) -> tuple[float, Floats, Floats]:
        linear = self.x @ beta
        linear -= linear.max()
        risk = self.weights * np.exp(linear)
        faced = self._faced(risk[:, None])[:, 0]
        means = self._faced(risk[:, None] * self.x) / faced[:, None]
        jumps = self.mean_weight / faced
        cumulative = np.append(0.0, np.bincount(self.slot, jumps).cumsum())
        exposure = cumulative[self.exited] - cumulative[self.entered]
        exposure[self.events] -= np.bincount(self.slot, jumps * self.fraction)[self.slot]
        own = self.weights[self.events]
        return (
            float(own @ linear[self.events] - self.mean_weight @ np.log(faced)),
            own @ self.x[self.events] - self.mean_weight @ means,
            weighted_gram(self.x, risk * exposure) - weighted_gram(means, self.mean_weight),
        )

    def baseline(self, beta: Floats) -> StepBaseline:
        jumps = self._jumps(self.weights * np.exp(self.x @ beta))
        return StepBaseline(self.times, jumps.cumsum(), np.bincount(self.slot), self._jumps(self.weights))

    def uncertainty(self, beta: Floats) -> StepUncertainty:
        risk = (self.weights * np.exp(self.x @ beta))[:, None]
        faced = self._faced(risk)[:, 0]
        jumps = self.mean_weight / faced
        return StepUncertainty.of(jumps, jumps / faced, self._faced(risk * self.x) / faced[:, None])

    def _jumps(self, risk: Floats) -> Floats:
        return np.bincount(self.slot, self.mean_weight / self._faced(risk[:, None])[:, 0])

    def _faced(self, values: Floats) -> Floats:
        """For each event, the sum of `values` over the risk set that it faces."""
        at_risk = np.cumsum((self.leaving @ values)[::-1], axis=0)[::-1][1:]
        return at_risk[self.slot] - self.fraction[:, None] * (self.dying @ values)[self.slot]


def _summing(targets: Integers, signs: list[float], size: int) -> sparse.csc_array:
    """A matrix that adds each subject's values, times each of `signs`, to the matching one of its `targets`."""
    starts = np.arange(0, targets.size + 1, len(signs))
    return sparse.csc_array((np.tile(signs, len(targets)), targets.ravel(), starts), (size, len(targets)))
