"""Splines and polynomials, with knots that are learned from the training rows, as expressions."""

from typing import Any

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError
from survtrack.models.equation.expressions import Expression, as_text
from survtrack.models.formula.parsing import Factor

# Harrell's share of the rows beyond each outer knot, by the number of knots.
_BEYOND = {3: 0.1, 4: 0.05, 5: 0.05, 6: 0.05, 7: 0.025}
_LARGEST_PILE = 0.1
_MOST_COLUMNS = 20

# A name and an expression for each column.
type Columns = list[tuple[str, Expression]]


def basis_columns(factor: Factor, values: Floats) -> Columns:
    """`values` are those of the factor's expression."""
    x = factor.expression
    if factor.basis == "poly":
        return _powers(x, _count(factor, "degree", 2, 1))
    knots = _knots(factor, values)
    if factor.basis == "bs":
        cubes = [_cube_past(x, knot) for knot in knots.tolist()]
        return _powers(x, 3) + [(as_text(cube), cube) for cube in cubes]
    return natural_spline(x, knots)


def natural_spline(x: Expression, knots: Floats) -> Columns:
    """Cubic between the knots and straight beyond them, in Harrell's basis: x, x', x'' and so on."""
    name = as_text(x, within=4)
    if len(knots) < 3:
        return [(name, x)]
    *inner, before_last, last = knots.tolist()
    span = last - inner[0]
    gap = last - before_last
    columns = [(name, x)]
    for number, knot in enumerate(inner, start=1):
        straightening = ("*", ("/", last - knot, gap), _cube_past(x, before_last))
        levelling = ("*", ("/", before_last - knot, gap), _cube_past(x, last))
        cubic = ("+", ("-", _cube_past(x, knot), straightening), levelling)
        columns.append((name + "'" * number, ("/", cubic, ("^", span, 2.0))))
    return columns


def quantile_knots(values: Floats, count: int) -> Floats:
    """At Harrell's quantiles. Where a pile of equal values would take several knots, it counts for less."""
    beyond = _BEYOND.get(count, _BEYOND[7])
    shares = np.linspace(beyond, 1 - beyond, count)
    knots = np.unique(np.quantile(values, shares))
    if len(knots) == count:
        return knots
    distinct, counts = np.unique(values, return_counts=True)
    thinned = np.repeat(distinct, np.minimum(counts, int(np.ceil(_LARGEST_PILE * len(values)))))
    return np.unique(np.quantile(thinned, shares))


def _knots(factor: Factor, values: Floats) -> Floats:
    """As rms places them for `rcs`, R for `ns` and `bs`, and formulaic for `cr`."""
    if "df" in factor.options and "knots" in factor.options:
        raise InputError(f"In {factor.text}, give df or knots, and not both.")
    if factor.options.get("constraints", "center") != "center":
        raise InputError(f"In {factor.text}, constraints can only be 'center'.")
    if len(np.unique(values)) < 3:
        raise InputError(f"{factor.text} needs a column with three values or more. Give the column on its own.")
    given = factor.options.get("knots")
    if factor.basis == "rcs":
        is_count = given is None or isinstance(given, int)
        return quantile_knots(values, _count(factor, "knots", 4, 3)) if is_count else _listed(factor, given, 3)
    inner = _inner_knots(factor, values) if given is None else _listed(factor, given, 1)
    inner = inner[(inner > values.min()) & (inner < values.max())]
    return np.unique(inner if factor.basis == "bs" else [values.min(), *inner, values.max()])


def _inner_knots(factor: Factor, values: Floats) -> Floats:
    if factor.basis == "cr":
        # Without a constraint, one of its degrees of freedom is a constant, which the baseline takes.
        pieces = _count(factor, "df", 4, 2) - ("constraints" not in factor.options)
        values = np.unique(values)
    else:
        pieces = _count(factor, "df", 3, 1) if factor.basis == "ns" else _count(factor, "df", 3, 3) - 2
    return np.quantile(values, np.linspace(0, 1, pieces + 1)[1:-1])


def _count(factor: Factor, name: str, default: int, least: int) -> int:
    count = factor.options.get(name, default)
    if not isinstance(count, int) or not least <= count <= _MOST_COLUMNS:
        raise InputError(f"In {factor.text}, {name} must be a whole number from {least} to {_MOST_COLUMNS}.")
    return count


def _listed(factor: Factor, given: Any, least: int) -> Floats:
    items = given if isinstance(given, list | tuple) else [given]
    are_numbers = all(isinstance(item, int | float) and abs(item) < 1e100 for item in items)
    if not are_numbers or not least <= len(set(items)) <= _MOST_COLUMNS:
        raise InputError(f"In {factor.text}, knots must list {least} to {_MOST_COLUMNS} different numbers.")
    return np.unique(np.array(items, float))


def _cube_past(x: Expression, knot: float) -> Expression:
    return ("^", ("max", ("-", x, knot), 0.0), 3.0)


def _powers(x: Expression, degree: int) -> Columns:
    powers = [x, *(("^", x, float(power)) for power in range(2, degree + 1))]
    return [(as_text(power), power) for power in powers]
