"""Survival or risk by group, with confidence bands and numbers at risk."""

import itertools
from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from survtrack.report.figures import COLOURS, SMALL, add_legend, time_label
from survtrack.report.importances import shortened
from survtrack.report.wording import p_value

# In inches. The gap holds the time axis and the heading of the counts.
_CURVES_HEIGHT = 2.2
_GAP = 0.68
_ROW_HEIGHT = 0.16
_MARGINS = 0.45
_CHANCES = ["survival", "low", "high", "fitted"]
_LEAST_RISK_SHOWN = 0.05


def log_rank_label(p: float, causes: Sequence[str] | None = None) -> str:
    """Names the test behind `log_rank_p`, which is Gray's for an outcome with `causes`."""
    if pd.isna(p):
        return "No test for this outcome" if causes else "No log-rank test for this outcome"
    test = "Gray's test" if causes else "Log-rank"
    return f"{test} p {'' if p < 0.001 else '= '}{p_value(p)}"


def risk_label(causes: Sequence[str]) -> str:
    """A cause that is known only by its code is not named."""
    return "Risk of the event" if causes[0].isdigit() else f"Risk of {causes[0]}"


def panel_height(curves: pd.DataFrame) -> float:
    return _CURVES_HEIGHT + _GAP + _ROW_HEIGHT * curves["group"].nunique() + _MARGINS


def draw_group_curves(
    panel: FigureBase, curves: pd.DataFrame, unit: str | None, causes: Sequence[str] | None = None
) -> Axes:
    """Fill a figure or subfigure from a `group_curves` table, and return the curves' axes.

    A `fitted` column, if there is one, is drawn dashed. Given the outcome's `causes`, every curve is turned over
    to show the risk of the first, since 1 less an incidence is no one's chance of staying event-free.
    """
    if causes:
        curves = curves.assign(**{name: 1 - curves[name] for name in _CHANCES if name in curves})
    groups = list(curves.groupby("group", sort=False))
    heights = [_CURVES_HEIGHT, _ROW_HEIGHT * len(groups)]
    axes, counts = panel.subplots(2, height_ratios=heights, gridspec_kw={"hspace": 2 * _GAP / sum(heights)})
    lines = []
    for row, ((_, own), colour) in enumerate(zip(groups, itertools.cycle(COLOURS))):
        axes.fill_between(own["time"], own["low"], own["high"], step="post", color=colour, alpha=0.16, linewidth=0)
        lines += axes.step(own["time"], own["survival"], where="post", color=colour, linewidth=1.3)
        if "fitted" in own:
            axes.plot(own["time"], own["fitted"], "--", color=colour, linewidth=1.1)
        for tick in own[own["is_tick"]].itertuples():
            counts.text(
                tick.time, row, f"{tick.at_risk:,}", ha="center", va="center_baseline", color=colour, fontsize=SMALL
            )
    start = curves["time"].min()
    end = curves["time"].max()
    limits = (start - 0.05 * (end - start), end + 0.04 * (end - start))
    axes.set(xlabel=time_label(unit), ylabel="Event-free", ylim=(0, 1.02), xlim=limits)
    if causes:
        highest = curves.filter(_CHANCES).max().max()
        # The room above the curves is for the legend.
        top = min(1.3 * max(_LEAST_RISK_SHOWN, highest), 1.02)
        axes.set(ylabel=risk_label(causes), ylim=(0, top))
    axes.set_xticks(curves.loc[curves["is_tick"], "time"].unique())
    add_legend(axes, lines, [f"{name} (n = {own['subjects'].iloc[0]:,})" for name, own in groups])
    counts.set(xlim=limits, ylim=(len(groups) - 0.5, -0.5), xticks=[])
    counts.set_yticks(range(len(groups)), [shortened(str(name), 16) for name, _ in groups], fontsize=SMALL)
    counts.set_title("Number at risk", loc="left", fontsize=SMALL, pad=3)
    counts.tick_params(length=0, pad=8)
    counts.spines[:].set_visible(False)
    return axes
