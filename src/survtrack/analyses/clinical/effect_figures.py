"""A regression's effects: a curve for each measured column, and a forest plot of the levels of the rest."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from survtrack.report.blocks import Picture
from survtrack.report.figures import COLOURS, GREY, SMALL, add_legend, new_axes, picture
from survtrack.report.importances import shortened

_ROWS_IN_ONE_PANEL = 16


def effect_pictures(effects: pd.DataFrame, ratio_of: str, event: str) -> list[Picture]:
    is_measured = effects["level"].isna()
    label = f"{ratio_of.capitalize()} ratio"
    ending = "with 95% intervals where the fit has them. The other columns are held at their median or commonest level."
    pictures = []
    if is_measured.any():
        caption = f"The {ratio_of} ratio for {event} along each column, against its median, {ending}"
        pictures.append(_curves(effects[is_measured], label, caption))
    if not is_measured.all():
        caption = f"The {ratio_of} ratio for {event} at each level, against its column's commonest, {ending}"
        pictures.append(_forest(effects[~is_measured], label, caption))
    return pictures


def _curves(effects: pd.DataFrame, label: str, caption: str) -> Picture:
    by_column = effects.groupby("column", sort=False)
    figure, panels = new_axes(len(by_column), 2.2, share_y=True)
    for axes, (column, own) in zip(panels, by_column, strict=True):
        axes.axhline(1, color=GREY, linewidth=0.7)
        for (given, curve), colour in zip(own.groupby("given", sort=False), COLOURS, strict=False):
            axes.fill_between(curve["value"], curve["low"], curve["high"], color=colour, alpha=0.18, linewidth=0)
            axes.plot(curve["value"], curve["ratio"], color=colour, label=given)
        axes.set(xlabel=str(column), ylabel=label)
        add_legend(axes)
    panels[0].set_yscale("log")
    _mark_ratios(panels[0].yaxis)
    return picture(figure, caption)


def _forest(effects: pd.DataFrame, label: str, caption: str) -> Picture:
    count = 1 if len(effects) <= _ROWS_IN_ONE_PANEL else 2
    height = math.ceil(len(effects) / count)
    lines_a_row = 2 if (effects["given"] != "").any() else 1
    figure, panels = new_axes(count, 0.9 + (0.04 + 0.14 * lines_a_row) * height)
    for place, axes in enumerate(panels):
        if place:
            axes.sharex(panels[0])
        _draw_levels(axes, effects[place * height : (place + 1) * height])
        axes.set(xlabel=label, ylim=(height - 0.4, -0.6))
    panels[0].set_xscale("log")
    _mark_ratios(panels[0].xaxis)
    return picture(figure, caption)


def _draw_levels(axes: Axes, effects: pd.DataFrame) -> None:
    rows = np.arange(len(effects))
    names = [
        f"{shortened(column, 12)}: {shortened(level, 16)}\n{shortened(given, 28)}".strip()
        for column, level, given in effects[["column", "level", "given"]].itertuples(index=False)
    ]
    axes.axvline(1, color=GREY, linewidth=0.7)
    axes.hlines(rows, effects["low"], effects["high"], color=COLOURS[0])
    axes.plot(effects["ratio"], rows, "o", color=COLOURS[0], markersize=4)
    axes.set_yticks(rows, names)
    axes.tick_params(labelsize=SMALL)


def _mark_ratios(axis: Axis) -> None:
    """With plain numbers, and few enough to fit."""
    low, high = axis.axes.get_xlim() if axis is axis.axes.xaxis else axis.axes.get_ylim()
    if high < 5 * low:
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 60 * low else (1,), numticks=5))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())
