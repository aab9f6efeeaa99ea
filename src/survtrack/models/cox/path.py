"""The path of elastic-net Cox fits as the penalty falls."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.models.cox.active_set import Problem
from survtrack.models.cox.breslow import RiskSets, evaluate
from survtrack.models.cox.path_solver import follow
from survtrack.models.cox.ridge_solver import follow_ridge
from survtrack.stats.matrices import spectrum

# The path ends where this share of the deviance is explained, or with this many columns.
_SATURATED = 0.99
_MOST_COLUMNS = 2000
# Ridge zeroes nothing, so its path starts where an elastic net with this l1_ratio would.
_LEAST_L1_RATIO = 1e-3
# Up to this many columns, ridge is solved as the elastic net is, with a factor of the Hessian.
_MOST_FACTORED = 60
PATH_TOLERANCE = 1e-4
FINAL_TOLERANCE = 1e-10


@dataclass(frozen=True, eq=False)
class Design:
    """Columns and their penalties, in the form that the solver takes. It serves any weighting of the rows.

    `columns` has a row for each feature, centred and divided by `scale`. For a ridge problem with many columns,
    `solved` has the unpenalised ones and the principal components of the rest, which are n at most. `loadings` turns
    their coefficients into a combination of subjects.
    """

    columns: Floats
    scale: Floats
    factors: Floats
    l1_ratio: float
    solved: Floats
    loadings: Floats | None

    @classmethod
    def of(cls, x: Floats, weights: Floats, factors: Floats, l1_ratio: float, standardise: bool = True) -> Self:
        """`factors` are rescaled to a mean of 1, and the standard deviation has divisor n, as in glmnet."""
        shares = weights / weights.sum()
        columns = np.subtract(x.T, (shares @ x)[:, None], order="C")
        spread = np.sqrt(np.einsum("ji,ji,i->j", columns, columns, shares)) if standardise else np.ones(len(columns))
        scale = np.where(spread > 1e-10, spread, np.inf)
        columns /= scale[:, None]
        factors = factors / factors.mean() if factors.any() else factors
        if l1_ratio > 0 or np.count_nonzero(factors) <= min(len(x), _MOST_FACTORED):
            return cls(columns, scale, factors, l1_ratio, columns, None)
        penalised = columns[factors > 0]
        penalised /= np.sqrt(factors[factors > 0, None])
        is_wide = len(penalised) > len(x)
        lengths, axes = spectrum(penalised.T @ penalised if is_wide else penalised @ penalised.T, 1e-12)
        components = (axes * lengths).T if is_wide else axes.T @ penalised
        solved = np.ascontiguousarray(np.vstack((columns[factors == 0], components)))
        return cls(columns, scale, factors, l1_ratio, solved, components.T / lengths**2)

    @cached_property
    def _longest(self) -> float:
        return float(np.sqrt(np.einsum("ji,ji->j", self.solved, self.solved).max(initial=0.0)))

    def problem(self, floor: Floats | None) -> Problem:
        """`floor` is a fixed ridge penalty for each unpenalised column, on its own scale."""
        free = self.factors == 0
        factors = self.factors if self.loadings is None else (np.arange(len(self.solved)) >= free.sum()) * 1.0
        floors = np.zeros(len(factors))
        floors[factors == 0] = 0.0 if floor is None else floor / self.scale[free] ** 2
        return Problem(self.solved, self._longest, self.l1_ratio * factors, (1 - self.l1_ratio) * factors, floors)

    def coefficients(self, solution: Floats) -> Floats:
        """On the scale of the columns that were given."""
        if self.loadings is None:
            return solution / self.scale
        free = self.factors == 0
        coef = self.columns @ (self.loadings @ solution[free.sum() :]) / np.where(free, 1.0, self.factors)
        coef[free] = solution[: free.sum()]
        return coef / self.scale


class Path:
    """Starts with the unpenalised columns alone, at `largest_penalty`, and is moved on by `advance`."""

    def __init__(self, design: Design, sets: RiskSets, floor: Floats | None = None) -> None:
        self.design = design
        self.sets = sets
        self.problem = design.problem(floor)
        self.solution = np.zeros(len(design.solved))
        self.debut = np.zeros(len(design.solved))
        self.penalty = np.inf
        linear = np.zeros(len(sets.weights))
        null = evaluate(sets, linear)[0]
        self.enough = null + _SATURATED * (sets.saturated - null) + 1e-12
        free = self._free = self.problem.l1 + self.problem.l2 == 0
        if free.any():
            part = Problem(design.solved[free], 0.0, *(values[free] for values in self.problem[2:]))
            start = np.zeros(free.sum())
            (linear,) = follow(part, sets, np.ones(1), start, start.copy(), FINAL_TOLERANCE, np.inf, len(start) + 1)
            self.solution[free] = start
        pull = np.abs(design.columns @ evaluate(sets, linear)[1])[design.factors > 0]
        largest = (pull / design.factors[design.factors > 0]).max(initial=0.0)
        self.largest_penalty = float(largest / max(design.l1_ratio, _LEAST_L1_RATIO))

    def advance(self, penalties: Floats, tolerance: float = PATH_TOLERANCE, most: int = _MOST_COLUMNS) -> Floats:
        """The linear predictor of every row at each penalty; at fewer, if the path ends on the way."""
        task = (self.problem, self.sets, penalties, self.solution)
        most = most + int((self.problem.l1 == 0).sum())
        if self.design.loadings is None:
            linears = follow(*task, self.debut, tolerance, self.enough, most)
        else:
            linears = follow_ridge(*task, tolerance, self.enough)
        self.penalty = float(penalties[len(linears) - 1])
        return linears

    @property
    def coefficients(self) -> Floats:
        return self.design.coefficients(self.solution)

    @property
    def n_penalised(self) -> int:
        """How many of the penalised columns, or of a ridge's components, are in the model."""
        return int(np.count_nonzero(self.solution[~self._free]))


def penalty_grid(largest: float, smallest_share: float, count: int) -> Floats:
    return max(largest, 1e-10) * np.geomspace(1, smallest_share, count)
