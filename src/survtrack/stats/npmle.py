"""The nonparametric maximum likelihood estimate of survival, for every censoring type."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from survtrack.core.arrays import Floats, as_weights
from survtrack.core.curve import SurvivalCurve
from survtrack.core.outcome import Outcome, as_outcome
from survtrack.stats.illness.no_covariates import without_covariates
from survtrack.stats.incidence import aalen_johansen
from survtrack.stats.intervals.solver import maximise, starting_hazard
from survtrack.stats.intervals.turnbull import Turnbull, turnbull
from survtrack.stats.kaplan_meier import kaplan_meier

_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class NPMLE(SurvivalCurve):
    """The curve on all of Turnbull's intervals, those without mass included."""

    log_likelihood: float


def npmle(y: Any, sample_weight: ArrayLike | None = None) -> NPMLE:
    """The nonparametric maximum likelihood estimate of survival. It falls linearly within each Turnbull interval.

    Args:
        y: An `Outcome` of any censoring type.
        sample_weight: A weight for each subject.

    Example:
        >>> st.npmle(st.Outcome.interval([0, 2], [1, 4])).survival([1, 3])
        array([0.5 , 0.25])
    """
    outcome = as_outcome(y).of_any_cause
    weights = as_weights(sample_weight, len(outcome))
    if not weights.all():
        outcome = outcome[weights > 0]
        weights = weights[weights > 0]
    problem = turnbull(outcome, weights)
    hazard = fitted_hazard(problem)
    cumulative = np.concatenate(([0.0], hazard.cumsum()))
    within = cumulative[problem.stop] - cumulative[problem.start]
    log_likelihood = problem.weight @ np.log(-np.expm1(-within)) - problem.survivors @ hazard
    after = np.exp(-cumulative[1:])
    after[_last_interval(problem, outcome) :] = 0.0
    return NPMLE(problem.left, problem.right, after, float(log_likelihood))


def _last_interval(problem: Turnbull, y: Outcome) -> int:
    """Where the curve reaches zero: the first interval that holds an event and that nobody is seen to survive.

    Under delayed entry there may be earlier ones with nobody at risk, and across those the curve stays level.
    """
    m = len(problem.left)
    if y.entry is None:
        return m - 1
    opened, closed = (
        np.bincount(end[y.event], minlength=m + 1) for end in (problem.subject_start, problem.subject_stop)
    )
    is_fatal = ((opened - closed).cumsum()[:m] > 0) & (problem.survivors == 0)
    return int(is_fatal.argmax()) if is_fatal.any() else m - 1


def fitted_hazard(problem: Turnbull) -> Floats:
    """The best hazard in each interval; 0 stands for the infinite ones."""
    spans = (problem.start, problem.stop, problem.weight, problem.survivors)
    hazard = starting_hazard(*spans)
    maximise(*spans, hazard, _TOLERANCE, False)
    return hazard


def marginal_curve(y: Outcome, weights: Floats | None = None) -> SurvivalCurve:
    """The chance of being spared the event, without covariates: by Kaplan-Meier, the NPMLE or Aalen-Johansen.

    For illness and death, it is by three spline hazards.
    """
    if y.end is not None:
        return without_covariates(y, weights).spared
    if y.competing is not None:
        return aalen_johansen(y, weights).spared
    return npmle(y, weights) if y.has_intervals else kaplan_meier(y, weights)
