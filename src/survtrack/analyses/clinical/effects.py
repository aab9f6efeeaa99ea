"""How the event of interest's hazard changes along each column."""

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
from survtrack.report.figures import COLOURS, GREY, SMALL, add_legend, new_axes, picture
from survtrack.report.importances import shortened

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


def effects_picture(effects: pd.DataFrame, ratio_of: str, event: str) -> Picture:
    by_column = effects.groupby("column", sort=False)
    figure, panels = new_axes(len(by_column), 2.1, share_y=True)
    for panel, (column, own) in zip(panels, by_column, strict=True):
        _draw(panel, own)
        panel.set(xlabel=str(column), ylabel=f"{ratio_of.capitalize()} ratio")
    first = panels[0]
    first.set_yscale("log")
    low, high = first.get_ylim()
    first.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)) if high > 5 * low else MaxNLocator(5))
    first.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    first.yaxis.set_minor_formatter(NullFormatter())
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
            names = [shortened(level, 14) for level in own["level"]]
            is_crowded = len(names) * max(map(len, names)) > 32
            panel.set_xticks(range(len(own)), names, rotation=90 * is_crowded, fontsize=SMALL)
            panel.set_xlim(-0.5, len(own) - 0.5)
    if len(curves) > 1:
        add_legend(panel)
