"""Cox's partial likelihood with Efron's ties, weights and delayed entry."""

import numpy as np
from scipy import sparse

from survtrack.core.arrays import Floats, Integers
from survtrack.core.outcome import Outcome
from survtrack.core.stored import Storable, Stored
from survtrack.models.equation.uncertainty import StepUncertainty
from survtrack.stats.matrices import weighted_gram


class StepBaseline(Storable):
    """A cumulative hazard that jumps at the event times."""

    stored = Stored("times", "cumulative")

    def __init__(self, times: Floats, cumulative: Floats) -> None:
        self.times = times
        self.cumulative = cumulative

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
        faced = self._faced((self.weights * np.exp(self.x @ beta))[:, None])[:, 0]
        return StepBaseline(self.times, np.bincount(self.slot, self.mean_weight / faced).cumsum())

    def uncertainty(self, beta: Floats) -> StepUncertainty:
        risk = (self.weights * np.exp(self.x @ beta))[:, None]
        faced = self._faced(risk)[:, 0]
        jumps = self.mean_weight / faced
        return StepUncertainty.of(jumps, jumps / faced, self._faced(risk * self.x) / faced[:, None])

    def _faced(self, values: Floats) -> Floats:
        """For each event, the sum of `values` over the risk set that it faces."""
        at_risk = np.cumsum((self.leaving @ values)[::-1], axis=0)[::-1][1:]
        return at_risk[self.slot] - self.fraction[:, None] * (self.dying @ values)[self.slot]


def _summing(targets: Integers, signs: list[float], size: int) -> sparse.csc_array:
    """A matrix that adds each subject's values, times each of `signs`, to the matching one of its `targets`."""
    starts = np.arange(0, targets.size + 1, len(signs))
    return sparse.csc_array((np.tile(signs, len(targets)), targets.ravel(), starts), (size, len(targets)))
