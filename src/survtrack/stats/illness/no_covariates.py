"""The illness-death model of a cohort as a whole, which stands where Kaplan-Meier does for one kind of event."""

from dataclasses import dataclass, replace

import numpy as np

from survtrack.core.arrays import Floats, as_weights
from survtrack.core.cache import fingerprint, memoised
from survtrack.core.curve import SurvivalCurve
from survtrack.core.outcome import Outcome
from survtrack.stats.illness.baselines import Shape, shapes_for
from survtrack.stats.illness.likelihood import IllnessLikelihood
from survtrack.stats.illness.transitions import Transitions
from survtrack.stats.newton import newton_maximum

NO_COLUMNS = np.empty((1, 0))


@dataclass(frozen=True, eq=False)
class NoCovariates:
    """Three spline hazards, fitted up to `follow_up`."""

    shapes: list[Shape]
    parameters: Floats
    transitions: Transitions
    follow_up: float

    @property
    def spared(self) -> SurvivalCurve:
        """The chance of not having fallen ill."""
        grid = self.transitions.grid
        times = grid[: np.searchsorted(grid, self.follow_up) + 1]
        return SurvivalCurve(times[:-1], times[1:], 1 - self.transitions.incidences(NO_COLUMNS, times[1:])[0, 0])

    def ill_by(self, y: Outcome, times: Floats) -> Floats:
        """The chance that each subject had fallen ill by each time, given all that was seen of it.

        `times` has a row for each subject, or one for all. The chance is the likelihood of the same history with a
        diagnosis at that time, over that of the history itself.
        """
        until = np.minimum(times, y.undiagnosed_until[:, None])
        chances = (y.right[:, None] <= times).astype(float)
        is_open = (y.left[:, None] < until) & (chances == 0)
        whole = self._log_likelihoods(y)
        for column in np.flatnonzero(is_open.any(axis=0)):
            rows = np.flatnonzero(is_open[:, column])
            diagnosed = replace(y[rows], right=until[rows, column])
            chances[rows, column] = np.exp(self._log_likelihoods(diagnosed) - whole[rows])
        return np.minimum(chances, 1.0)

    def _log_likelihoods(self, y: Outcome) -> Floats:
        return IllnessLikelihood(np.empty((len(y), 0)), y, np.ones(len(y)), self.shapes).of_each(self.parameters)


def without_covariates(y: Outcome, weights: Floats | None = None) -> NoCovariates:
    """Scores ask for the same fit again and again, so it is kept."""
    given = as_weights(weights, len(y))
    used = given > 0
    key = "illness-" + fingerprint(y, given)
    return memoised(key, lambda: _fitted(y[used], given[used] / given[used].mean()))


def _fitted(y: Outcome, weights: Floats) -> NoCovariates:
    shapes = shapes_for(y, weights)
    likelihood = IllnessLikelihood(np.empty((len(y), 0)), y, weights, shapes)
    parameters = newton_maximum(likelihood, likelihood.start, likelihood.penalty(np.empty(0))).parameters
    return NoCovariates(shapes, parameters, likelihood.transitions(parameters), y.follow_up)
