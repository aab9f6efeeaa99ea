"""Multiple imputation by chained equations with predictive mean matching, and Rubin's rules."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from survtrack.core.arrays import Flags, Floats, Integers

_CYCLES = 5
_DONORS = 5
_RIDGE = 1e-5
# Predictions that are equal must share out their donors, so they are parted by this much of their spread.
_JITTER = 1e-6


@dataclass(frozen=True, eq=False)
class Gap:
    """The `columns` of one variable, such as a category's indicators, and the rows that lack it."""

    columns: Integers
    is_missing: Flags


@dataclass(frozen=True, eq=False)
class Pooled:
    """Estimates, their standard errors, and the degrees of freedom of their t distributions."""

    estimates: Floats
    errors: Floats
    freedom: Floats

    @classmethod
    def by_rubins_rules(cls, estimates: Floats, errors: Floats) -> Self:
        """From a row for each imputation. `errors` may have fewer rows."""
        count = len(estimates)
        within = np.mean(errors**2, axis=0)
        between = (1 + 1 / count) * estimates.var(axis=0, ddof=1) if count > 1 else np.zeros_like(within)
        with np.errstate(divide="ignore", invalid="ignore"):
            freedom = np.where(between > 0, (count - 1) * (1 + within / between) ** 2, np.inf)
        return cls(estimates.mean(axis=0), np.sqrt(within + between), freedom)


def imputations(values: Floats, gaps: list[Gap], auxiliary: Floats, count: int, seed: int) -> Iterator[Floats]:
    """Completed copies of `values`. A gap takes the value of a donor whom the other columns make alike.

    `auxiliary` columns, such as the outcome's, help to predict it. Each copy comes from a chain of its own.
    """
    rng = np.random.default_rng(seed)
    for _ in range(count):
        filled = np.column_stack((values, auxiliary, np.ones(len(values))))
        for gap in gaps:
            _fill(filled, gap, rng.choice(np.flatnonzero(~gap.is_missing), gap.is_missing.sum()))
        products = _products(filled)
        # One variable on its own depends on nothing that was imputed.
        for gap in gaps * (_CYCLES if len(gaps) > 1 else 1):
            # Only the rows with the gap change, so no step need multiply out the others.
            products -= _products(filled[gap.is_missing])
            _fill(filled, gap, _donors(filled, products, gap, rng))
            products += _products(filled[gap.is_missing])
        yield filled[:, : values.shape[1]]


def _fill(values: Floats, gap: Gap, donors: Integers) -> None:
    values[np.ix_(np.flatnonzero(gap.is_missing), gap.columns)] = values[np.ix_(donors, gap.columns)]


def _products(rows: Floats) -> Floats:
    return rows.T @ rows


def _donors(values: Floats, products: Floats, gap: Gap, rng: np.random.Generator) -> Integers:
    """`products` are the columns' cross products, over the rows that have the variable."""
    known = np.flatnonzero(~gap.is_missing)
    fitted, drawn = _regression(products, len(known), gap.columns, rng)
    spread = np.sqrt(products.diagonal()[gap.columns] / len(known))

    def jittered(predicted: Floats) -> Floats:
        return predicted + rng.normal(size=predicted.shape) * _JITTER * spread

    donors = KDTree(jittered((values @ fitted)[known]), balanced_tree=False, compact_nodes=False)
    ranks = list(range(1, min(_DONORS, len(known)) + 1))
    nearest = donors.query(jittered(values[gap.is_missing] @ drawn), ranks)[1]
    return known[nearest[np.arange(len(nearest)), rng.integers(len(ranks), size=len(nearest))]]


def _regression(products: Floats, n_rows: int, targets: Integers, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The least-squares coefficients of `targets` on the other columns, and a draw from their posterior.

    The draw carries the regression's own uncertainty along. Both are 0 for the targets themselves.
    """
    others = np.delete(np.arange(len(products)), targets)
    factor = np.linalg.cholesky(products[np.ix_(others, others)] + _RIDGE * n_rows * np.eye(len(others)))
    projected = np.linalg.solve(factor, products[np.ix_(others, targets)])
    squares, axes = np.linalg.eigh(products[np.ix_(targets, targets)] - _products(projected))
    deviations = np.sqrt(np.maximum(squares, 0) / rng.chisquare(max(n_rows - len(others), 1)))
    noise = (rng.normal(size=projected.shape) * deviations) @ axes.T
    fitted, drawn = both = np.zeros((2, len(products), len(targets)))
    both[:, others] = np.linalg.solve(factor.T, np.stack([projected, projected + noise]))
    return fitted, drawn
