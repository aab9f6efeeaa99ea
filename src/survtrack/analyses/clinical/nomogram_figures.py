"""Drawing a nomogram from its tables."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from survtrack.analyses.clinical.nomogram import LEVEL, NUMBER, RISK
from survtrack.report.blocks import Picture
from survtrack.report.figures import COLOURS, SMALL, new_axes, new_figure, picture
from survtrack.report.importances import shortened

# Of a line that is 100 long.
_LETTER_WIDTH = 1.95
_TICK = 0.07
_LONGEST_LABEL = 24


def nomogram_picture(marks: pd.DataFrame, event: str, unit: str | None) -> Picture:
    marks = marks.assign(label=[shortened(label, _LONGEST_LABEL) for label in marks["label"]])
    lines = [own for _, own in marks.groupby("line")]
    columns = [line for line in lines if line["kind"].iloc[0] != RISK]
    risks = [line for line in lines if line["kind"].iloc[0] == RISK]
    rows = [("Points", _even_marks(100.0), "black")]
    rows += [(line["name"].iloc[0], line, COLOURS[0]) for line in columns]
    if risks:
        most = max(line["points"].max() for line in risks) or 1.0
        end = MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(0, most)[-1]
        rows.append(("Total points", _even_marks(end), "black"))
        rows += [(line["name"].iloc[0], line.assign(points=line["points"] * 100 / end), COLOURS[2]) for line in risks]
    rows = [
        (name, part, colour) for name, line, colour in rows for part in _laid_out(line, line["kind"].iloc[0] == LEVEL)
    ]
    figure = new_figure(0.4 + 0.6 * len(rows))
    panel = figure.subplots()
    for place, (name, line, colour) in enumerate(rows):
        panel.text(-3, 0.36 - place, shortened(name, 50), fontsize=SMALL, fontweight="bold", color=colour)
        _draw_line(panel, -place, line, colour)
    panel.set(xlim=(-3, 103), ylim=(0.6 - len(rows), 0.6))
    panel.set_axis_off()
    ending = f"Read the risk below the total{f'; times are in {unit}' if unit else ''}." if risks else ""
    caption = f"Nomogram for {event}. Read each column's points off the top line, and add them up. {ending}"
    return picture(figure, caption.strip())


def risk_chart(grid: pd.DataFrame, causes: list[str], unit: str | None) -> Picture:
    """The event of interest's risk, from its own total of points and the competing event's."""
    strata = grid.groupby("stratum", sort=False)
    figure, panels = new_axes(len(strata), 3.6)
    for panel, (stratum, own) in zip(panels, strata, strict=True):
        risks = own.pivot(index="competing_points", columns="points", values="risk")
        levels = MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(0, risks.to_numpy().max())
        contours = panel.contour(risks.columns, risks.index, risks, levels, colors=COLOURS[2], linewidths=1)
        panel.clabel(contours, fmt=lambda risk: f"{100 * risk:.3g}%", fontsize=SMALL)
        panel.set(xlabel=f"Total points for {causes[0]}", ylabel=f"Total points for {causes[-1]}", title=stratum)
        panel.grid(alpha=0.3)
    time = f"{grid['time'].iloc[0]:g} {unit or ''}".strip()
    return picture(figure, f"The risk of {causes[0]} by {time}, where the two nomograms' totals meet.")


def _even_marks(end: float) -> pd.DataFrame:
    totals = np.array(MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(0, end))
    totals = totals[totals <= end]
    return pd.DataFrame({"kind": NUMBER, "points": totals * 100 / end, "label": [f"{total:g}" for total in totals]})


def _laid_out(marks: pd.DataFrame, keeps_all: bool) -> list[pd.DataFrame]:
    """Each label gets a `side`: above the line, or below if that is taken.

    A number with no room is left out. Where the line `keeps_all`, such marks go on to further lines.
    """
    taken: dict[int, list[tuple[float, float]]] = {1: [], -1: []}
    sides = np.zeros(len(marks), int)
    # The two ends come first, so that they always have room.
    for place in dict.fromkeys([marks["points"].argmin(), marks["points"].argmax(), *range(len(marks))]):
        points, label = marks.iloc[place][["points", "label"]]
        reach = _LETTER_WIDTH * (len(label) + 0.8) / 2
        free = [side for side, own in taken.items() if all(abs(points - at) > reach + other for at, other in own)]
        if free:
            sides[place] = free[0]
            taken[free[0]].append((points, reach))
    rest = _laid_out(marks[sides == 0], keeps_all) if keeps_all and not sides.all() else []
    return [marks.assign(side=sides)[sides != 0], *rest]


def _draw_line(panel: Axes, height: float, marks: pd.DataFrame, colour: str) -> None:
    panel.hlines(height, marks["points"].min(), marks["points"].max(), color=colour, linewidth=1)
    panel.vlines(marks["points"], height, height + marks["side"] * _TICK, color=colour, linewidth=1)
    for points, label, side in marks[["points", "label", "side"]].itertuples(index=False):
        alignment = "bottom" if side > 0 else "top"
        panel.text(points, height + 1.3 * side * _TICK, label, ha="center", va=alignment, fontsize=SMALL)
