"""How the event of interest's hazard changes along each column."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from scipy.special import ndtri

from survtrack.analyses.clinical.axes import Axis, subject_terms, value_text
from survtrack.core.tables import TableSpec
from survtrack.models.equation.equation import Equation
from survtrack.models.equation.expressions import columns_in
from survtrack.report.blocks import Picture
from survtrack.report.figures import COLOURS, GREY, new_figure, picture

# A measured column has a `value`, and a discrete one a `level`.
EFFECTS = TableSpec(
    "effects", ["model", "column", "given", "value", "level", "ratio", "low", "high"], per_subject=False
)
_PANELS_ACROSS = 3


def effects_table(label: str, equation: Equation, axes: Mapping[str, Axis]) -> pd.DataFrame:
    parts = []
    for axis in axes.values():
        partner = _partner(equation, axes, axis)
        conditions = [{partner.column: value} for value in partner.few[: len(COLOURS)]] if partner else [{}]
        parts += [_curve(equation, axes, axis, given) for given in conditions]
    return pd.concat(parts, ignore_index=True).assign(model=label)


def effects_picture(effects: pd.DataFrame, ratio_of: str, event: str) -> Picture:
    by_column = effects.groupby("column", sort=False)
    n_rows = math.ceil(len(by_column) / _PANELS_ACROSS)
    figure = new_figure(0.3 + 2.2 * n_rows)
    panels = figure.subplots(n_rows, _PANELS_ACROSS, sharey=True, squeeze=False)
    for panel, (column, own) in zip(panels.flat, by_column, strict=False):
        _draw(panel, own)
        panel.set_xlabel(str(column))
    for panel in panels.flat[len(by_column) :]:
        panel.set_axis_off()
    first = panels[0, 0]
    first.set_yscale("log")
    low, high = first.get_ylim()
    first.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)) if high > 5 * low else MaxNLocator(5))
    first.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    first.yaxis.set_minor_formatter(NullFormatter())
    figure.supylabel(f"{ratio_of.capitalize()} ratio", fontsize="medium")
    return picture(
        figure,
        f"Each column's {ratio_of} ratio for {event}, against its median or its commonest level, with 95% intervals "
        "where the fit has them. The other columns are held at theirs.",
    )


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


def _draw(panel: Axes, effects: pd.DataFrame) -> None:
    panel.axhline(1, color=GREY, linewidth=0.7)
    curves = effects.groupby("given", sort=False)
    for number, (given, own) in enumerate(curves):
        colour = COLOURS[number]
        if own["level"].isna().all():
            panel.fill_between(own["value"], own["low"], own["high"], color=colour, alpha=0.18, linewidth=0)
            panel.plot(own["value"], own["ratio"], color=colour, label=given)
        else:
            places = np.arange(len(own)) + 0.12 * (number - (len(curves) - 1) / 2)
            panel.vlines(places, own["low"], own["high"], color=colour)
            panel.plot(places, own["ratio"], "o", color=colour, markersize=4, label=given)
            is_crowded = own["level"].str.len().sum() > 28
            panel.set_xticks(range(len(own)), own["level"].str[:20], rotation=90 * is_crowded)
            panel.set_xlim(-0.5, len(own) - 0.5)
    if len(curves) > 1:
        panel.legend(fontsize=8)
