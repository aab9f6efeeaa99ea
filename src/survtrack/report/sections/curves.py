"""Predicted against observed survival."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from survtrack.core.outcome import Outcome
from survtrack.report.blocks import Section
from survtrack.report.figures import COLOURS, new_figure, picture, time_label
from survtrack.stats.npmle import marginal_curve
from survtrack.study.results import StudyResult

ORDER = 30

_GROUPS = ("Low risk", "Medium risk", "High risk")
_MOST_PANELS = 6


def section(result: StudyResult) -> Section | None:
    models = result.means.index.tolist()
    shown = [model for model in models if model != "km"][:_MOST_PANELS] or models
    if not shown:
        return None
    columns = min(len(shown), 2)
    rows = -(-len(shown) // columns)
    figure = new_figure(2.9 * rows, 4.5 * columns + (columns == 1))
    for number, model in enumerate(shown, start=1):
        axes = figure.add_subplot(rows, columns, number)
        _draw(axes, result, *result.held_out(model))
        axes.set(title=model, xlabel=time_label(result.time_unit), ylabel="Event-free", ylim=(0, 1.02))
    caption = (
        "Held-out subjects in thirds of predicted risk within their fold. Solid lines are what was observed "
        "(Kaplan-Meier, or the NPMLE for intervals) and dashed lines the mean prediction."
    )
    competing = (
        "Curves treat every other way of leaving the study as censoring. Where another event competes, such as "
        "death before dementia, one minus the curve overstates the share who will really have the event."
    )
    return Section("Survival curves", [picture(figure, caption), competing])


def _draw(axes: Axes, result: StudyResult, y: Outcome, predictions: pd.DataFrame) -> None:
    times, horizon = result.timeline.times, result.timeline.horizon
    # Each fold's model has its own scale of risk.
    risks = predictions.groupby("fold")["risk"]
    third = (3 * (risks.rank() - 0.5) / risks.transform("size")).astype(int).to_numpy()
    survival = predictions.filter(regex="^survival_").to_numpy()
    grid = np.linspace(y.origin, horizon, 400)
    groups = np.unique(third)
    for group in groups:
        rows = third == group
        label = f"{_GROUPS[group] if len(groups) > 1 else 'Everyone'} (n = {rows.sum():,})"
        axes.plot(grid, marginal_curve(y[rows]).survival(grid), color=COLOURS[group], label=label)
        axes.plot(times[times <= horizon], survival[rows].mean(axis=0)[times <= horizon], "--", color=COLOURS[group])
    axes.legend(loc="best", fontsize=8.5)
