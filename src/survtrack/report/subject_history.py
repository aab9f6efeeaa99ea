"""A subject's markers, and how their risk moved from visit to visit."""

import math

import pandas as pd
from matplotlib.ticker import PercentFormatter

from survtrack.core.history import Visits
from survtrack.report.blocks import Picture, Section, Table
from survtrack.report.figures import COLOURS, GREY, new_figure, picture, time_label
from survtrack.report.wording import time_text
from survtrack.study.results.reading import StudyResult

_MOST_MARKERS = 24
_PANELS_IN_A_ROW = 4


def history_sections(visits: Visits, risks: pd.Series, result: StudyResult) -> list[Section]:
    """`risks` has, for each time of prediction, the risk within the study's horizon. The last is the page's own."""
    unit = result.time_unit
    within = f"Risk{result.events.of} within {time_text(result.timeline.horizon, unit)}"
    figure = new_figure(2.8)
    axes = figure.add_subplot(xlabel=time_label(unit), ylabel=within)
    axes.plot(risks.index, risks, "o-", color="black", clip_on=False)
    axes.set_ylim(0, min(1.0, 1.15 * risks.max()) or 1.0)
    axes.yaxis.set_major_formatter(PercentFormatter(1.0))
    caption = "Each risk is from the visits up to that time alone, for someone who was still event-free then."
    table = pd.DataFrame({"At": [time_text(time, unit) for time in risks.index], within: [f"{r:.0%}" for r in risks]})
    moved = Section("From visit to visit", [picture(figure, caption), Table("The same risks.", table)])
    return [moved, Section("Markers", [_markers(visits, risks.index[-1], unit)])] if len(visits) else [moved]


def _markers(visits: Visits, now: float, unit: str | None) -> Picture:
    names = visits.values.columns[:_MOST_MARKERS]
    columns = min(len(names), _PANELS_IN_A_ROW)
    rows = math.ceil(len(names) / columns)
    figure = new_figure(0.5 + 1.6 * rows)
    for place, name in enumerate(names, start=1):
        known = visits.values[name].dropna()
        axes = figure.add_subplot(rows, columns, place, title=name)
        values = known.astype(str) if isinstance(known.dtype, pd.CategoricalDtype) else known
        axes.plot(visits.times[known.index], values.tolist(), "o-", color=COLOURS[0], markersize=3.5)
        axes.axvline(now, linestyle=":", color=GREY)
    figure.supxlabel(time_label(unit), fontsize=9.5)
    rest = f" These are the first {_MOST_MARKERS} markers." if visits.values.shape[1] > _MOST_MARKERS else ""
    return picture(figure, f"As measured. The dotted line is the time of this prediction.{rest}")
