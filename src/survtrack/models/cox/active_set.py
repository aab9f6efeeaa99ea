"""The columns whose coefficient is not zero, and the steps by which the elastic net's solver changes them."""

from typing import NamedTuple

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.models.cox.breslow import RiskSets, information_times
from survtrack.models.cox.cholesky import add_row, append, kernel, remove, row_dot

MOST_JOINING = 24
_FEWEST_FOR_BLOCK = 12
# A column's bound while nothing is known of its gradient, and while it is in the model.
UNCHECKED = 1e300
ACTIVE = -np.inf


class Problem(NamedTuple):
    """Minimise -loglik + sum(penalty l1 |b| + (penalty l2 + floor) b^2 / 2).

    `columns` has a row for each feature, of length (Euclidean, centred) at most `length`.
    """

    columns: Floats
    length: float
    l1: Floats
    l2: Floats
    floor: Floats


class ActiveSet(NamedTuple):
    """Arrays of which the first `size` entries are in use. `earlier` has the values at the last penalty.

    `slope` is minus the objective's gradient, and `factor` the Cholesky factor of a recent Hessian. `bounds` has an
    entry for every column: its absolute gradient or more.
    """

    members: Integers
    signs: Floats
    values: Floats
    earlier: Floats
    slope: Floats
    factor: Floats
    bounds: Floats


@kernel
def add(active: ActiveSet, size: int, column: int, sign: float, value: float) -> int:
    active.members[size] = column
    active.signs[size] = sign
    active.values[size] = value
    active.earlier[size] = 0.0
    active.bounds[column] = ACTIVE
    return size + 1


@kernel
def drop(active: ActiveSet, size: int, gone: int) -> int:
    members, signs, values, earlier, slope, factor, bounds = active
    remove(factor, size, gone)
    bounds[members[gone]] = UNCHECKED
    for a in range(gone, size - 1):
        members[a] = members[a + 1]
        signs[a] = signs[a + 1]
        values[a] = values[a + 1]
        earlier[a] = earlier[a + 1]
        slope[a] = slope[a + 1]
    return size - 1


@kernel
def combined(problem: Problem, members: Integers, values: Floats, size: int) -> Floats:
    """The sum of the members' columns, each times its value."""
    total = np.zeros(problem.columns.shape[1])
    for a in range(size):
        add_row(problem.columns, members[a], values[a], total, len(total))
    return total


@kernel
def total_penalty(problem: Problem, penalty: float, members: Integers, values: Floats, size: int) -> float:
    total = 0.0
    for a in range(size):
        j = members[a]
        total += penalty * problem.l1[j] * abs(values[a])
        total += (penalty * problem.l2[j] + problem.floor[j]) * values[a] ** 2 / 2
    return total


@kernel
def set_slopes(problem: Problem, penalty: float, active: ActiveSet, first: int, size: int, gradient: Floats) -> float:
    """Those of the members from `first` on. Returns the steepest."""
    steepest = 0.0
    for a in range(first, size):
        j = active.members[a]
        value = active.values[a]
        pull = penalty * (problem.l1[j] * active.signs[a] + problem.l2[j] * value) + problem.floor[j] * value
        active.slope[a] = row_dot(problem.columns, j, gradient, len(gradient)) - pull
        steepest = max(steepest, abs(active.slope[a]))
    return steepest


@kernel
def extend_factor(
    problem: Problem,
    penalty: float,
    sets: RiskSets,
    at: tuple[Floats, Floats, Floats],
    active: ActiveSet,
    first: int,
    size: int,
) -> None:
    """Give the members from `first` on their rows, by the Hessian where `evaluate` gave `at`."""
    columns = problem.columns
    members = active.members
    weighted = np.empty((size - first, columns.shape[1]))
    for a in range(first, size):
        for i, value in enumerate(information_times(sets, at[0], at[1], at[2], columns[members[a]])):
            weighted[a - first, i] = value
    # One matrix product reads each member once, but must first copy it.
    is_block = size - first >= _FEWEST_FOR_BLOCK
    block = weighted @ columns[members[:size]].T if is_block else np.empty((size - first, size))
    for a in range(first, size):
        j = members[a]
        column = block[a - first]
        for b in range(0 if is_block else a + 1):
            column[b] = row_dot(columns, members[b], weighted[a - first], columns.shape[1])
        column[a] += penalty * problem.l2[j] + problem.floor[j]
        append(active.factor, a, column)


@kernel
def violators(
    problem: Problem, penalty: float, gradient: Floats, bounds: Floats, moved: float, slack: float
) -> Integers:
    """The columns whose gradient passes their penalty, the worst first.

    No gradient has changed by more than `moved`, so a column whose bound stays below its penalty is not read.
    """
    found = np.empty(MOST_JOINING + 1, np.int64)
    excess = np.empty(MOST_JOINING + 1)
    count = 0
    columns = problem.columns
    l1 = problem.l1
    for j in range(len(bounds)):
        bounds[j] += moved
        if bounds[j] > penalty * l1[j] + slack:
            bounds[j] = abs(row_dot(columns, j, gradient, len(gradient)))
            over = bounds[j] - penalty * l1[j]
            place = count
            if over > slack:
                while place and excess[place - 1] < over:
                    found[place] = found[place - 1]
                    excess[place] = excess[place - 1]
                    place -= 1
                found[place] = j
                excess[place] = over
                count = min(count + 1, MOST_JOINING)
    return found[:count]
