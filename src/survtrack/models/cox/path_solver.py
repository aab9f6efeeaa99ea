"""Newton's method for the elastic net, on the columns whose coefficient is not zero.

With their signs fixed the objective is smooth. A step ends where a coefficient reaches zero, and a column joins when
its gradient passes its penalty. One Cholesky factor serves until convergence slows, often across several penalties.
"""

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.models.cox.active_set import (
    MOST_JOINING,
    UNCHECKED,
    ActiveSet,
    Problem,
    add,
    combined,
    drop,
    extend_factor,
    set_slopes,
    total_penalty,
    violators,
)
from survtrack.models.cox.breslow import RiskSets, evaluate
from survtrack.models.cox.cholesky import kernel, row_dot, solve

_MOST_STEPS = 2000
_MOST_HALVINGS = 60
_SLOW_CONVERGENCE = 0.4
_NEARLY_SOLVED = 0.02
_ROUNDING = 1e-13

# What `evaluate` gives.
Point = tuple[float, Floats, Floats, Floats]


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

    `debut` gets the penalty at which each column was first in the model. The path stops early at a log-likelihood of
    `enough`, or at `most` columns. `tolerance` is on gradient / penalty.
    """
    (p, n) = problem.columns.shape
    solved = 0
    size = np.int64(0)
    room = min(p, most + MOST_JOINING)
    members = np.empty(room, np.int64)
    signs = np.empty(room)
    values = np.empty(room)
    earlier = np.empty(room)
    active = ActiveSet(members, signs, values, earlier, np.empty(room), np.empty((room, room)), np.full(p, UNCHECKED))
    for j in range(p):
        if coef[j] != 0 or problem.l1[j] == 0:
            size = add(active, size, j, np.sign(coef[j]), coef[j])
    linears = np.empty((len(penalties), n))
    checked = np.zeros(n)
    factored = np.int64(0)
    curvature = evaluate(sets, checked)[1:]
    for penalty in penalties:
        for a in range(size):
            # The path is smooth, so its last move predicts the next.
            ahead = 2 * values[a] - earlier[a] if solved > 1 else values[a]
            earlier[a] = values[a]
            if ahead * signs[a] > 0 or problem.l1[members[a]] == 0:
                values[a] = ahead
        linear = combined(problem, members, values, size)
        point = evaluate(sets, linear)
        before = np.inf
        slack = tolerance * penalty
        for _ in range(_MOST_STEPS):
            steepest = set_slopes(problem, penalty, active, np.int64(0), size, point[1])
            settled = size
            is_slow = steepest > _SLOW_CONVERGENCE * before
            before = steepest
            if size < p and steepest <= max(_NEARLY_SOLVED * penalty, slack):
                size = _admit(problem, penalty, active, size, point[1], checked, slack + steepest)
                before = max(before, 4 * set_slopes(problem, penalty, active, settled, size, point[1]))
            if size == settled and steepest <= slack:
                break
            if is_slow or not factored:
                curvature = point[1:]
                factored = np.int64(0)
            extend_factor(problem, penalty, sets, curvature, active, factored, size)
            point, size, expected = _newton_step(problem, penalty, sets, active, size, linear, point)
            factored = size
            before = before * expected
        for i in range(n):
            linears[solved, i] = linear[i]
        for a in range(size):
            debut[members[a]] = max(debut[members[a]], penalty)
        solved += 1
        if point[0] >= enough or size >= most:
            break
    coef[:] = 0.0
    for a in range(size):
        coef[members[a]] = values[a]
    return linears[:solved]


@kernel
def _admit(
    problem: Problem, penalty: float, active: ActiveSet, size: int, gradient: Floats, checked: Floats, slack: float
) -> int:
    """Let the worst violators in. `checked` is the gradient at the last look, and becomes this one."""
    moved = 0.0
    for i in range(len(gradient)):
        moved = moved + (gradient[i] - checked[i]) ** 2
        checked[i] = gradient[i]
    joining = violators(problem, penalty, gradient, active.bounds, problem.length * np.sqrt(moved), slack)
    for j in joining[: len(active.members) - size]:
        size = add(active, size, j, np.sign(row_dot(problem.columns, j, gradient, len(gradient))), 0.0)
    return size


@kernel
def _newton_step(
    problem: Problem, penalty: float, sets: RiskSets, active: ActiveSet, size: int, linear: Floats, point: Point
) -> tuple[Point, int, float]:
    """Move the values and `linear`. The last result scales how much convergence may be expected of the move.

    That is 0 if the step had to be halved, so that the factor is renewed, and huge if a zero cut it short.
    """
    members = active.members
    values = active.values
    while True:
        step = solve(active.factor, size, active.slope)
        length = 1.0
        blocked = np.int64(-1)
        for a in range(size):
            if step[a] * active.signs[a] < 0 and problem.l1[members[a]] > 0 and -values[a] / step[a] <= length:
                length = abs(values[a] / step[a])
                blocked = np.int64(a)
        if length > 0:
            break
        size = drop(active, size, blocked)
    objective = total_penalty(problem, penalty, members, values, size) - point[0]
    expected = 1.0
    change = combined(problem, members, step, size)
    trial = np.empty(size)
    tried = np.empty(len(linear))
    for _ in range(_MOST_HALVINGS):
        for a in range(size):
            trial[a] = values[a] + length * step[a]
        for i in range(len(linear)):
            tried[i] = linear[i] + length * change[i]
        point = evaluate(sets, tried)
        if (
            np.isfinite(point[0])
            and total_penalty(problem, penalty, members, trial, size) - point[0] <= objective + _ROUNDING
        ):
            break
        length = length / 2
        blocked = np.int64(-1)
        expected = 0.0
    for a in range(size):
        values[a] = trial[a]
    for i in range(len(linear)):
        linear[i] = tried[i]
    return (point, size, expected) if blocked < 0 else (point, drop(active, size, blocked), 1e30)
