"""Leave-one-out RMSTs of the NPMLE, each solved from the full sample's optimum.

Leaving a subject out creates no Turnbull interval. It can only widen, or remove, the first and last that it covers.
"""

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.kernels import compiled
from survtrack.core.outcome import Outcome
from survtrack.stats.intervals.solver import maximise
from survtrack.stats.intervals.turnbull import turnbull
from survtrack.stats.npmle import fitted_hazard, npmle

_TOLERANCE = 2e-4


def interval_leave_one_out(y: Outcome, taus: Floats) -> Floats:
    """(n, len(taus)): the RMST of the NPMLE fitted without each subject."""
    problem = turnbull(y, np.ones(len(y)))
    starts = problem.subject_start
    stops = problem.subject_stop
    # The one subject who alone reaches the last interval takes the curve's end away with it.
    reaches_end = starts == len(problem.left) - 1
    cold = reaches_end & (reaches_end.sum() == 1)
    order = np.lexsort((stops, starts))
    rmst = _warm_refits(
        problem.start,
        problem.stop,
        problem.weight,
        problem.survivors,
        fitted_hazard(problem),
        problem.left,
        problem.right,
        order[~cold[order]],
        starts,
        stops,
        problem.subject_span,
        -_least_of_others(-y.left, starts),
        _least_of_others(y.right, stops),
        taus,
    )
    if cold.any():
        rmst[cold] = npmle(y[~cold]).rmst(taus)
    return rmst


def _least_of_others(values: Floats, sets: Integers) -> Floats:
    """For each row, the least value among the other rows of its set; NaN if it is alone."""
    order = np.lexsort((values, sets))
    ranked = np.append(values[order], np.nan)
    ranked_sets = np.append(sets[order], -1)
    first = np.searchsorted(ranked_sets[:-1], sets)
    other = first + (order[first] == np.arange(len(values)))
    return np.where(ranked_sets[other] == sets, ranked[other], np.nan)


@compiled(error_model="numpy")
def _warm_refits(
    start: Integers,
    stop: Integers,
    weight: Floats,
    survivors: Floats,
    optimum: Floats,
    left: Floats,
    right: Floats,
    subjects: Integers,
    starts: Integers,
    stops: Integers,
    span: Integers,
    widened_left: Floats,
    widened_right: Floats,
    taus: Floats,
) -> Floats:
    """Subjects come sorted, so that those who cover the same intervals share one solve."""
    m = len(left)
    rmst = np.zeros((len(starts), len(taus)))
    hazard = optimum.copy()
    remaining = survivors.copy()
    solved = (-1, -1)
    for i in subjects:
        first = starts[i]
        last = stops[i] - 1
        if (first, last) != solved:
            solved = (first, last)
            for j in range(m):
                hazard[j] = optimum[j]
                remaining[j] = survivors[j] - (j < first)
            if np.isnan(widened_left[i]):
                _remove_interval(hazard, remaining, first, first - 1)
            if np.isnan(widened_right[i]):
                _remove_interval(hazard, remaining, last, last + 1)
            if span[i] >= 0:
                weight[span[i]] -= 1
            maximise(start, stop, weight, remaining, hazard, _TOLERANCE, True)
            if span[i] >= 0:
                weight[span[i]] += 1
        alive = 1.0
        for j in range(m):
            if hazard[j] > 0 or j == m - 1:
                mass = alive if j == m - 1 else -alive * np.expm1(-hazard[j])
                alive -= mass
                low = widened_left[i] if j == first else left[j]
                high = widened_right[i] if j == last else right[j]
                for t in range(len(taus)):
                    rmst[i, t] += mass * _restricted_mean(low, high, taus[t])
    return rmst


@compiled()
def _remove_interval(hazard: Floats, survivors: Floats, j: int, heir: int) -> None:
    """Hand its hazard to the neighbour that covers the same subjects. With no survivors it cannot return."""
    if 0 <= heir < len(hazard) - 1:
        hazard[heir] += hazard[j]
    hazard[j] = survivors[j] = 0.0


@compiled(error_model="numpy")
def _restricted_mean(low: float, high: float, tau: float) -> float:
    """E min(T, tau) for T uniform on (low, high]."""
    if high <= tau:
        return (low + high) / 2
    if low >= tau:
        return tau
    return tau - (tau - low) ** 2 / (2 * (high - low))
