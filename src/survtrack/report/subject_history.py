"""A subject's markers, and how their risk moved from visit to visit."""

import pandas as pd
from matplotlib.ticker import PercentFormatter

from survtrack.core.history import Visits
from survtrack.report.blocks import Picture, Section, Table
from survtrack.report.figures import COLOURS, GREY, new_axes, new_figure, picture, time_label
from survtrack.report.wording import time_text
from survtrack.study.results.reading import StudyResult

_MOST_MARKERS = 24


def history_sections(visits: Visits, risks: pd.Series, result: StudyResult) -> list[Section]:
    """`risks` has, for each time of prediction, the risk within the study's horizon. The last is the page's own."""
    unit = result.time_unit
    within = f"Risk{result.events.of} within {time_text(result.timeline.horizon, unit)}"
    figure = new_figure(2.5)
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
    figure, panels = new_axes(len(names), 1.8)
    for axes, name in zip(panels, names, strict=True):
        known = visits.values[name].dropna()
        axes.set(title=name, xlabel=time_label(unit))
        values = known.astype(str) if isinstance(known.dtype, pd.CategoricalDtype) else known
        axes.plot(visits.times[known.index], values.tolist(), "o-", color=COLOURS[0], markersize=3.5)
        axes.axvline(now, linestyle=":", color=GREY)
    rest = f" These are the first {_MOST_MARKERS} markers." if visits.values.shape[1] > _MOST_MARKERS else ""
    return picture(figure, f"As measured. The dotted line is the time of this prediction.{rest}")
