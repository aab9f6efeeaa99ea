"""SHAP values as a beeswarm, a waterfall, a force plot, and curves over time."""

import itertools

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from survtrack.core.arrays import Floats
from survtrack.report.figures import COLOURS, GREY, SMALL, add_colour_bar, add_legend, time_label
from survtrack.report.importances import MOST_SHOWN, label_rows, shortened
from survtrack.report.wording import number, signed

LOWER = COLOURS[0]
RAISE = COLOURS[2]
_LOW_TO_HIGH = LinearSegmentedColormap.from_list("levels", [LOWER, "#c9b8d8", RAISE]).with_extremes(bad=GREY)
_MOST_LINES = 6


def draw_beeswarm(axes: Axes, values: pd.DataFrame, order: list[str]) -> None:
    """`values` has `feature`, `shap` and `level`."""
    explained = set(values["feature"].unique())
    names = [name for name in order if name in explained][:MOST_SHOWN]
    shown = values[values["feature"].isin(names)]
    width = np.ptp(shown["shap"].to_numpy()) / 70 or 1.0
    heights = shown["feature"].map(names.index) + shown.groupby("feature")["shap"].transform(_piled, width)
    dots = axes.scatter(
        shown["shap"], heights, 9, shown["level"], cmap=_LOW_TO_HIGH, vmin=0, vmax=1, plotnonfinite=True, linewidths=0
    )
    axes.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    axes.set_xlabel("SHAP value: the change in risk score")
    label_rows(axes, names)
    bar = add_colour_bar(axes, dots, "The column's value")
    bar.set_ticks([0, 1], labels=["Low", "High"])


def draw_waterfall(axes: Axes, shares: pd.Series, base: float) -> None:
    """From the average risk at the foot to the subject's at the top. `shares` are labelled, and largest first."""
    ends = base + shares[::-1].cumsum()[::-1]
    rows = np.arange(len(shares))
    size = shares.abs().max()
    bars = axes.barh(rows, shares, 0.65, ends - shares, color=np.where(shares > 0, RAISE, LOWER))
    axes.bar_label(bars, [signed(share, size) for share in shares], padding=3, fontsize=SMALL)
    axes.vlines(ends.iloc[1:], rows[1:] - 1, rows[1:], color=GREY, linewidth=0.6)
    axes.axvline(base, color=GREY, linestyle=":", zorder=0, label=f"Average score {number(base)}")
    axes.axvline(ends.iloc[0], color="black", linewidth=0.8, zorder=0, label=f"This subject {number(ends.iloc[0])}")
    add_legend(axes)
    axes.use_sticky_edges = False
    axes.margins(x=0.4)
    axes.set_xlabel("Risk score")
    label_rows(axes, shares.index.tolist(), 32)


def draw_force(axes: Axes, shares: pd.Series, base: float) -> None:
    """What raises the risk pushes from the left, what lowers it from the right, and they meet at the prediction."""
    risk = base + shares.sum()
    span = shares.abs().sum() or 1.0
    tip = 0.008 * span
    for pushing, colour, way in ((shares[shares > 0], RAISE, 1), (shares[shares < 0], LOWER, -1)):
        front = risk
        for label, share in pushing.items():
            back = front - share
            lead = tip * way * (front != risk)
            outline = [(back, 0), (front, 0), (front + lead, 0.5), (front, 1), (back, 1), (back + tip * way, 0.5)]
            axes.fill(*zip(*outline, strict=True), facecolor=colour, edgecolor="white", linewidth=1)
            if (room := int(52 * abs(share) / span)) >= 6:
                # A value with its middle left out would read as another number.
                name, *value = str(label).split(" = ", 1)
                lines = [shortened(name, room), *(part for part in value if len(part) <= room)]
                axes.text(
                    front - share / 2, -0.15, "\n".join(lines), ha="center", va="top", color=colour, fontsize=SMALL
                )
            front = back
    axes.plot([base, base], [0, 1.2], ":", color="black")
    axes.text(base, 1.25, "average", ha="center", fontsize=SMALL, color=GREY)
    axes.plot([risk, risk], [0, 1.75], color="black", linewidth=0.8)
    axes.text(risk, 1.8, number(risk), ha="center", fontweight="bold")
    axes.set(ylim=(-1.3, 2.3), yticks=[], xlabel="Risk score")
    axes.margins(x=0.03)
    axes.spines["left"].set_visible(False)


def draw_over_time(axes: Axes, curves: pd.DataFrame, unit: str | None) -> None:
    """`curves` has a row for each time and a column for each feature. The largest are drawn."""
    names = curves.abs().mean().nlargest(_MOST_LINES).index
    styles = zip(names, COLOURS, itertools.cycle(["-", "--", "-."]))
    lines = [axes.plot(curves[name], style, color=colour)[0] for name, colour, style in styles]
    axes.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    add_legend(axes, lines, [shortened(name) for name in names])
    axes.set_xlabel(time_label(unit))


def _piled(values: pd.Series, width: float) -> Floats:
    """Offsets that stack close values alternately above and below their line."""
    place = values.groupby(np.round(values / width)).cumcount().to_numpy()
    offsets = (place + 1) // 2 * (-1.0) ** place
    return offsets * min(0.07, 0.38 / max(np.abs(offsets).max(), 1))
