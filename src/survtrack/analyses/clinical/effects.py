"""How the event of interest's hazard changes along each column."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from survtrack.analyses.clinical.axes import Axis, subject_terms, value_text
from survtrack.core.tables import TableSpec
from survtrack.models.equation.equation import Equation
from survtrack.models.equation.expressions import columns_in
from survtrack.report.figures import COLOURS

# A measured column has a `value`, and a discrete one a `level`.
EFFECTS = TableSpec(
    "effects", ["model", "column", "given", "value", "level", "ratio", "low", "high"], per_subject=False
)


def effects_table(label: str, equation: Equation, axes: Mapping[str, Axis]) -> pd.DataFrame:
    parts = []
    for axis in axes.values():
        partner = _partner(equation, axes, axis)
        conditions = [{partner.column: value} for value in partner.few[: len(COLOURS)]] if partner else [{}]
        parts += [_curve(equation, axes, axis, given) for given in conditions]
    return pd.concat(parts, ignore_index=True).assign(model=label)


def _partner(equation: Equation, axes: Mapping[str, Axis], axis: Axis) -> Axis | None:
    """The first column that it interacts with."""
    for term in equation.terms:
        names = columns_in(term.expression)
        if axis.column in names and len(names) > 1:
            return axes[next(name for name in names if name != axis.column)]
    return None


def _curve(equation: Equation, axes: Mapping[str, Axis], axis: Axis, given: dict[str, Any]) -> pd.DataFrame:
    predictor = equation.predictors[0]
    contrasts = subject_terms(equation, axes, given | {axis.column: axis.values}) - subject_terms(equation, axes, given)
    effect = contrasts @ predictor.coefficients
    margin = np.full(len(effect), np.nan)
    if predictor.covariance is not None:
        margin = ndtri(0.975) * np.sqrt(np.maximum(((contrasts @ predictor.covariance) * contrasts).sum(axis=1), 0))
    return pd.DataFrame(
        {
            "column": axis.column,
            "given": ", ".join(f"{name} {value_text(value)}" for name, value in given.items()),
            "value": np.nan if axis.is_discrete else axis.values,
            "level": [value_text(value) for value in axis.values] if axis.is_discrete else None,
            "ratio": np.exp(effect),
            "low": np.exp(effect - margin),
            "high": np.exp(effect + margin),
        }
    )
