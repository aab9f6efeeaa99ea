"""The values along which a column's effect is drawn, and made-up subjects who have them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from survtrack.compose.pipeline import Pipeline
from survtrack.core.arrays import Array, Floats
from survtrack.core.privacy import FEWEST_SUBJECTS
from survtrack.models.equation.equation import Equation
from survtrack.models.equation.expressions import COLUMN, columns_in, level_name

_MOST_DISCRETE_VALUES = 5
_LEAST_TAIL = 0.01
_SUBJECTS_IN_A_TAIL = 10
_POINTS = 60


@dataclass(frozen=True, eq=False)
class Axis:
    """`values` are all of a discrete column's, or else cover its usual range. `few` stand for it in an interaction."""

    column: str
    values: Array
    typical: Any
    few: Array
    is_discrete: bool


def column_axes(model: Pipeline, equation: Equation, table: pd.DataFrame) -> dict[str, Axis]:
    """For each column that a term reads."""
    preparer = model.preparer_
    numbers = preparer.unscaled(table)
    axes = {}
    for column in dict.fromkeys(name for term in equation.terms for name in columns_in(term.expression)):
        if column in preparer.categories_:
            levels = [level_name(level) for level in preparer.categories_[column].levels]
            ordered = np.array([levels[0], *sorted(levels[1:])], object)
            axes[column] = Axis(column, ordered, levels[0], ordered, is_discrete=True)
        else:
            values = numbers[:, preparer.numeric_.index(column)]
            axes[column] = _number_axis(column, values[~np.isnan(values)])
    return axes


def _number_axis(column: str, values: Floats) -> Axis:
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= _MOST_DISCRETE_VALUES:
        shown = distinct[counts >= min(FEWEST_SUBJECTS, int(counts.max()))]
        return Axis(column, shown, distinct[counts.argmax()], shown, is_discrete=True)
    tail = np.clip(_SUBJECTS_IN_A_TAIL / len(values), _LEAST_TAIL, 0.2)
    # Rounded, and clear of the extremes, so that they are no one subject's own.
    decimals = 1 - int(np.floor(np.log10(values.std())))
    low, *few, high = np.quantile(values, [tail, 0.25, 0.5, 0.75, 1 - tail], method="nearest").round(decimals)
    if low <= 0 < values.min():
        low = float(f"{np.quantile(values, tail):.1g}")
    by_share = np.quantile(values, np.linspace(tail, 1 - tail, _POINTS // 2), method="nearest").round(decimals)
    grid = np.unique(np.clip([*np.linspace(low, high, _POINTS), *by_share], low, high))
    inner = np.clip(few, low, high)
    return Axis(column, grid, inner[1], np.unique(inner), is_discrete=False)


def subject_terms(equation: Equation, axes: Mapping[str, Axis], changed: Mapping[str, Any]) -> Floats:
    """(subjects, terms), of subjects who are typical but for the `changed` columns. One of those may be an array."""
    n_rows = max((np.size(value) for value in changed.values()), default=1)

    def read(leaf: tuple[Any, ...]) -> Floats:
        values = np.broadcast_to(changed.get(leaf[1], axes[leaf[1]].typical), n_rows)
        return (values if leaf[0] == COLUMN else values == leaf[2]).astype(float)

    return equation.values(read, n_rows)


def linked_columns(equation: Equation) -> list[list[str]]:
    """The sets of columns that interact. Each set adds its own part to the linear predictor."""
    linked: list[list[str]] = []
    for term in equation.terms:
        own = columns_in(term.expression)
        joined = [group for group in linked if not set(group).isdisjoint(own)]
        place = linked.index(joined[0]) if joined else len(linked)
        linked = [group for group in linked if group not in joined]
        linked.insert(place, list(dict.fromkeys([*(name for group in joined for name in group), *own])))
    return linked


def value_text(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:zg}"
