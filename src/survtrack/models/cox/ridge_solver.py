"""Limited-memory BFGS along a ridge path, on principal components.

Their Hessian is nearly diagonal, so a few steps reach each penalty's solution, and no factor of it is needed.
"""

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.models.cox.active_set import Problem
from survtrack.models.cox.breslow import RiskSets, evaluate
from survtrack.models.cox.cholesky import add_row, kernel, row_dot

_PAIRS = 12
_MOST_STEPS = 2000
_MOST_HALVINGS = 60
_ROUNDING = 1e-13


@kernel
def follow_ridge(
    problem: Problem, sets: RiskSets, penalties: Floats, coef: Floats, tolerance: float, enough: float
) -> Floats:
    """As `path_solver.follow`. Pairs of a move and its change in the gradient serve later penalties too."""
    (k, n) = problem.columns.shape
    columns = problem.columns
    curvature = np.empty(k)
    for j in range(k):
        curvature[j] = row_dot(columns, j, columns[j], n) * sets.deaths.sum() / n
    moves = np.zeros((_PAIRS, k))
    changes = np.zeros((_PAIRS, k))
    n_pairs = 0
    solutions = np.empty((len(penalties), k))
    linears = np.empty((len(penalties), n))
    at = coef.copy()
    linear = coef @ columns
    for place, penalty in enumerate(penalties):
        if place > 1:
            at = _ahead(solutions, place)
            linear = _ahead(linears, place)
        ridge = penalty * problem.l2 + problem.floor
        value, by_row = evaluate(sets, linear)[:2]
        gradient = columns @ by_row
        for _ in range(_MOST_STEPS):
            slope = gradient - ridge * at
            if np.abs(slope).max() <= tolerance * penalty:
                break
            move = _direction(slope, moves, changes, n_pairs, curvature, ridge)
            shift = move @ columns
            before = value
            for _ in range(_MOST_HALVINGS):
                value, by_row = evaluate(sets, linear + shift)[:2]
                if np.isfinite(value) and value - before >= (ridge * move) @ (at + move / 2) - _ROUNDING:
                    break
                move = move / 2
                shift = shift / 2
            at = at + move
            linear = linear + shift
            previous = gradient
            gradient = columns @ by_row
            _set_row(moves, n_pairs % _PAIRS, move)
            _set_row(changes, n_pairs % _PAIRS, previous - gradient)
            n_pairs += 1
        _set_row(solutions, place, at)
        _set_row(linears, place, linear)
        if value >= enough:
            break
    _set_row(coef.reshape(1, k), 0, at)
    return linears[: place + 1]


@kernel
def _ahead(rows: Floats, place: int) -> Floats:
    """The path is smooth, so a line or a parabola through its last points predicts the next."""
    if place == 2:
        return 2 * rows[1] - rows[0]
    return 3 * (rows[place - 1] - rows[place - 2]) + rows[place - 3]


@kernel
def _direction(slope: Floats, moves: Floats, changes: Floats, n_pairs: int, curvature: Floats, ridge: Floats) -> Floats:
    """The two-loop recursion, from the inverse of the diagonal `curvature + ridge`."""
    k = len(slope)
    count = min(n_pairs, _PAIRS)
    whole = changes + moves * ridge
    sizes = np.empty(count)
    shares = np.empty(count)
    step = slope.copy()
    for back in range(count):
        pair = (n_pairs - 1 - back) % _PAIRS
        size = row_dot(moves, pair, whole[pair], k)
        sizes[back] = size if size > 0 else np.inf
        shares[back] = row_dot(moves, pair, step, k) / sizes[back]
        add_row(whole, pair, -shares[back], step, k)
    step /= curvature + ridge
    for back in range(count - 1, -1, -1):
        pair = (n_pairs - 1 - back) % _PAIRS
        add_row(moves, pair, shares[back] - row_dot(whole, pair, step, k) / sizes[back], step, k)
    return step


@kernel
def _set_row(matrix: Floats, row: int, values: Floats) -> None:
    """Compiles many times faster than an assignment to a slice."""
    for j in range(len(values)):
        matrix[row, j] = values[j]
