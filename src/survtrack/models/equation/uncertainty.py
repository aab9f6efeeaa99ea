"""The sampling error of a regression's cumulative hazard, and of the risks that follow from it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.stored import Storable
from survtrack.core.training import TrainingSet
from survtrack.stats.joined_hazards import shared_out
from survtrack.stats.spline_baseline import SplineBaseline

_MOST_COLUMNS = 200
_MOST_BLOCKS = 100
_FEWEST_TIMES_IN_A_BLOCK = 10


@dataclass(frozen=True, eq=False)
class HazardErrors:
    """Cumulative `hazards` as (subjects, times), and their `gradients` in parameters that have that `covariance`.

    `variances` are those of a baseline's own steps, which are independent of each other and of the parameters.
    """

    hazards: Floats
    gradients: Floats
    covariance: Floats
    variances: Floats

    def variance_of(self, weights: Floats) -> Floats:
        """Of a weighted sum of each subject's increases in hazard from one time to the next."""
        gradient = np.einsum("nt,ntp->np", weights, np.diff(self.gradients, axis=1, prepend=0.0))
        of_steps = weights**2 * np.diff(self.variances, axis=1, prepend=0.0)
        return ((gradient @ self.covariance) * gradient).sum(axis=1) + of_steps.sum(axis=1)


@dataclass(frozen=True, eq=False)
class StepUncertainty(Storable):
    """Of Breslow's baseline. As it reaches each of `levels`: its variance, and minus its gradient in the coefficients.

    The gradient sums the risk sets' mean rows. From one event to the next, those would give away the row of whoever
    had left, so it is kept only for blocks of many events.
    """

    levels: Floats
    variances: Floats
    drifts: Floats

    @classmethod
    def of(cls, jumps: Floats, variances: Floats, means: Floats) -> Self:
        """From each jump of the baseline, in order of time, with its variance and its risk set's mean row."""
        n_blocks = int(np.clip(len(jumps) // _FEWEST_TIMES_IN_A_BLOCK, 1, _MOST_BLOCKS))
        starts = np.linspace(0, len(jumps), n_blocks + 1)[:-1].astype(int)
        sums = np.add.reduceat(np.column_stack((jumps, variances, jumps[:, None] * means)), starts)
        totals = np.vstack((np.zeros(sums.shape[1]), sums.cumsum(axis=0)))
        return cls(totals[:, 0], totals[:, 1], totals[:, 2:])

    def errors(self, x: Floats, ratios: Floats, baseline: Floats, covariance: Floats) -> HazardErrors:
        drifts = np.empty((len(baseline), x.shape[1]))
        for place, own in enumerate(self.drifts.T):
            drifts[:, place] = np.interp(baseline, self.levels, own)
        gradients = ratios[:, None, None] * (x[:, None, :] * baseline[:, None] - drifts)
        variances = np.outer(ratios**2, np.interp(baseline, self.levels, self.variances))
        return HazardErrors(np.outer(ratios, baseline), gradients, covariance, variances)


def spline_errors(x: Floats, ratios: Floats, spline: SplineBaseline, times: Floats, covariance: Floats) -> HazardErrors:
    """`covariance` is of the coefficients, and then of the logs of the spline's."""
    by_piece = ratios[:, None, None] * SplineBaseline.basis(spline.knots)(times) * spline.coefficients
    hazards = by_piece.sum(axis=2)
    gradients = np.concatenate((hazards[:, :, None] * x[:, None, :], by_piece), axis=2)
    return HazardErrors(hazards, gradients, covariance, np.zeros_like(hazards))


def has_plain_errors(data: TrainingSet) -> bool:
    """Whether the likelihood's own errors hold: the rows are independent and unweighted, and the columns few."""
    has_repeats = data.groups is not None and len(np.unique(data.groups)) < len(data)
    return not has_repeats and bool((data.weights == 1).all()) and len(data.features.names) <= _MOST_COLUMNS


def risk_variance(errors_at: Callable[[Floats], list[HazardErrors]], steps: Floats, time: float) -> Floats:
    """Of the first cause's risk F by `time`, by the delta method.

    An increase in any cause's hazard at u takes F(time) - F(u) from it, and one in its own adds S(u).
    """
    grid = np.append(steps[steps < time], time)
    causes = errors_at(grid)
    hazards = np.array([np.hstack((own.hazards, own.hazards)) for own in causes])
    risks = shared_out(hazards, np.arange(1, len(grid) + 1))
    # Midway through each step.
    midway = risks - np.diff(risks, axis=2, prepend=0.0) / 2
    still_to_come = risks[:, 0, -1:] - midway[:, 0]
    own = causes[0].variance_of(1 - midway.sum(axis=1) - still_to_come)
    return own + sum(other.variance_of(still_to_come) for other in causes[1:])
