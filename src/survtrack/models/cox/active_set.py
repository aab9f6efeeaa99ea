"""Newton's method for the elastic net, on the columns whose coefficient is not zero.

With their signs fixed the objective is smooth. A step ends where a coefficient reaches zero, and a column joins when
its gradient passes its penalty. One Cholesky factor serves until convergence slows, often across several penalties.
"""

from typing import NamedTuple

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.models.cox.breslow import RiskSets, evaluate, information_times
from survtrack.models.cox.cholesky import add_row, append, kernel, remove, row_dot, solve

_MOST_STEPS = 2000
_SLOW_CONVERGENCE = 0.4
_NEARLY_SOLVED = 0.02
_MOST_JOINING = 24
_ROUNDING = 1e-13


class Problem(NamedTuple):
    """Minimise -loglik + sum(penalty l1 |b| + (penalty l2 + floor) b^2 / 2).

    `columns` has a row for each feature, of length (Euclidean, centred) at most `length`.
    """

    columns: Floats
    length: float
    l1: Floats
    l2: Floats
    floor: Floats


@kernel
def _combined(columns: Floats, members: Integers, values: Floats, size: int) -> Floats:
    total = np.zeros(columns.shape[1])
    for a in range(size):
        add_row(columns, members[a], values[a], total, len(total))
    return total


@kernel
def _objective(problem: Problem, penalty: float, members: Integers, values: Floats, size: int, fit: float) -> float:
    total = -fit
    for a in range(size):
        j = members[a]
        total += penalty * problem.l1[j] * abs(values[a])
        total += (penalty * problem.l2[j] + problem.floor[j]) * values[a] ** 2 / 2
    return total


@kernel
def _violators(
    problem: Problem, penalty: float, gradient: Floats, bounds: Floats, moved: float, slack: float
) -> Integers:
    """The columns whose gradient passes their penalty, the worst first.

    `bounds` hold each column's absolute gradient or more. One that `moved` cannot lift to the penalty is not read.
    """
    found, excess, count = np.empty(_MOST_JOINING + 1, np.int64), np.empty(_MOST_JOINING + 1), 0
    columns, l1 = problem.columns, problem.l1
    for j in range(len(bounds)):
        bounds[j] += moved
        if bounds[j] > penalty * l1[j] + slack:
            bounds[j] = abs(row_dot(columns, j, gradient, len(gradient)))
            over, place = bounds[j] - penalty * l1[j], count
            if over > slack:
                while place and excess[place - 1] < over:
                    found[place], excess[place] = found[place - 1], excess[place - 1]
                    place -= 1
                found[place], excess[place] = j, over
                count = min(count + 1, _MOST_JOINING)
    return found[:count]


@kernel
def follow(
    problem: Problem,
    sets: RiskSets,
    penalties: Floats,
    coef: Floats,
    debut: Floats,
    tolerance: float,
    enough: float,
    most: int,
) -> Floats:
    """Solve at each of the falling `penalties`, from `coef` and into it. Returns a linear predictor for each.

    `debut` gets the penalty at which each column was first in the model.
    Stops early at a log-likelihood of `enough`, or at `most` columns. `tolerance` is on gradient / penalty.
    """
    columns, (p, n) = problem.columns, problem.columns.shape
    room = min(p, most + _MOST_JOINING)
    members, signs, values, earlier = np.empty(room, np.int64), np.empty(room), np.empty(room), np.zeros(room)
    factor, slope, linears = np.empty((room, room)), np.empty(room), np.empty((len(penalties), n))
    bounds, checked, size, factored = np.full(p, 1e300), np.zeros(n), np.int64(0), np.int64(0)
    for j in range(p):
        if coef[j] != 0 or problem.l1[j] == 0:
            members[size], signs[size], values[size], bounds[j] = j, np.sign(coef[j]), coef[j], -np.inf
            size += 1
    curvature, solved = evaluate(sets, checked)[1:], 0
    for penalty in penalties:
        for a in range(size):
            # The path is smooth, so its last move predicts the next.
            ahead = 2 * values[a] - earlier[a] if solved > 1 else values[a]
            earlier[a] = values[a]
            if ahead * signs[a] > 0 or problem.l1[members[a]] == 0:
                values[a] = ahead
        linear = _combined(columns, members, values, size)
        fit, gradient, risk, faced = evaluate(sets, linear)
        objective, before = _objective(problem, penalty, members, values, size, fit), np.inf
        for _ in range(_MOST_STEPS):
            worst, slack = 0.0, tolerance * penalty
            for a in range(size):
                j = members[a]
                pull = penalty * (problem.l1[j] * signs[a] + problem.l2[j] * values[a]) + problem.floor[j] * values[a]
                slope[a] = row_dot(columns, j, gradient, n) - pull
                worst = max(worst, abs(slope[a]))
            is_slow, before, settled = worst > _SLOW_CONVERGENCE * before, worst, size
            if size < p and worst <= max(_NEARLY_SOLVED * penalty, slack):
                moved = 0.0
                for i in range(n):
                    moved += (gradient[i] - checked[i]) ** 2
                checked = gradient
                joining = _violators(problem, penalty, gradient, bounds, problem.length * np.sqrt(moved), slack + worst)
                for j in joining[: room - size]:
                    own = row_dot(columns, j, gradient, n)
                    members[size], signs[size], values[size], earlier[size] = j, np.sign(own), 0.0, 0.0
                    slope[size], bounds[j] = own - penalty * problem.l1[j] * signs[size], -np.inf
                    before = max(before, 4 * abs(slope[size]))
                    size += 1
            if size == settled and worst <= slack:
                break
            if is_slow or not factored:
                curvature, factored = (gradient, risk, faced), np.int64(0)
            for a in range(factored, size):
                j, column = members[a], np.empty(a + 1)
                weighted = information_times(sets, curvature[0], curvature[1], curvature[2], columns[j])
                for b in range(a + 1):
                    column[b] = row_dot(columns, members[b], weighted, n)
                column[a] += penalty * problem.l2[j] + problem.floor[j]
                append(factor, a, column)
            length = 0.0
            while length == 0:
                step, length, blocked = solve(factor, size, slope), 1.0, -1
                for a in range(size):
                    if step[a] * signs[a] < 0 and problem.l1[members[a]] > 0 and -values[a] / step[a] <= length:
                        length, blocked = abs(values[a] / step[a]), a
                if length > 0:
                    change, trial, tried = _combined(columns, members, step, size), np.empty(size), np.empty(n)
                    for _ in range(60):
                        for a in range(size):
                            trial[a] = values[a] + length * step[a]
                        for i in range(n):
                            tried[i] = linear[i] + length * change[i]
                        fit, gradient, risk, faced = evaluate(sets, tried)
                        reached = _objective(problem, penalty, members, trial, size, fit)
                        if np.isfinite(reached) and reached <= objective + _ROUNDING:
                            break
                        length, blocked, before = length / 2, -1, 0.0
                    linear, objective = tried, reached
                    for a in range(size):
                        values[a] = trial[a]
                if blocked >= 0:
                    remove(factor, size, blocked)
                    bounds[members[blocked]], size = 1e300, size - 1
                    before = np.inf if length > 0 else before
                    for a in range(blocked, size):
                        members[a], signs[a], values[a] = members[a + 1], signs[a + 1], values[a + 1]
                        earlier[a], slope[a] = earlier[a + 1], slope[a + 1]
            factored = size
        for i in range(n):
            linears[solved, i] = linear[i]
        for a in range(size):
            debut[members[a]] = max(debut[members[a]], penalty)
        solved += 1
        if fit >= enough or size >= most:
            break
    coef[:] = 0.0
    for a in range(size):
        coef[members[a]] = values[a]
    return linears[:solved]
