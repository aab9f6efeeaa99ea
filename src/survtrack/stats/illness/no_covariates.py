"""The illness-death model of a cohort as a whole, which stands where Kaplan-Meier does for one kind of event."""

from dataclasses import dataclass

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
    covariance: Floats
    transitions: Transitions
    follow_up: float

    @property
    def spared(self) -> SurvivalCurve:
        """The chance of not having fallen ill."""
        grid = self.transitions.grid
        times = grid[: np.searchsorted(grid, self.follow_up) + 1]
        return SurvivalCurve(times[:-1], times[1:], 1 - self.transitions.incidences(NO_COLUMNS, times[1:])[0, 0])

    def log_likelihoods(self, y: Outcome) -> Floats:
        return self._likelihood(y).of_each(self.parameters)

    def gradients(self, y: Outcome) -> Floats:
        return self._likelihood(y).gradients(self.parameters)

    def _likelihood(self, y: Outcome) -> IllnessLikelihood:
        return IllnessLikelihood(np.empty((len(y), 0)), y, np.ones(len(y)), self.shapes)


def without_covariates(y: Outcome, weights: Floats | None = None) -> NoCovariates:
    """Scores ask for the same fit again and again, so it is kept."""
    given = as_weights(weights, len(y))
    used = given > 0
    key = "illness-" + fingerprint(y, given)
    return memoised(key, lambda: _fitted(y[used], given[used] / given[used].mean()))


def _fitted(y: Outcome, weights: Floats) -> NoCovariates:
    shapes = shapes_for(y, weights)
    likelihood = IllnessLikelihood(np.empty((len(y), 0)), y, weights, shapes)
    optimum = newton_maximum(likelihood, likelihood.start, likelihood.penalty(np.empty(0)))
    parameters = optimum.parameters
    return NoCovariates(shapes, parameters, optimum.covariance, likelihood.transitions(parameters), y.follow_up)
