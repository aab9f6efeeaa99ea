"""Importances as bars and boxes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from survtrack.report.figures import COLOURS, GREY, LETTERS_PER_INCH, SMALL

MOST_SHOWN = 15
_INCHES_A_TICK = 0.55
METHODS = {
    "out_of_bag": "Out-of-bag permutation",
    "out_of_bag_normalised": "Normalised",
    "impurity": "Impurity",
    "impurity_corrected": "Corrected impurity",
    "permutation": "Held-out permutation",
    "shap": "Mean |SHAP|",
}


def height_for(rows: int) -> float:
    return 1.0 + 0.21 * min(rows, MOST_SHOWN)


def shortened(name: str, width: int = 30) -> str:
    """The middle goes, since names that begin alike often differ only at the end."""
    if len(name) <= width:
        return name
    ending = (width - 1) // 2
    return f"{name[: width - 1 - ending]}…{name[-ending:]}"


def label_rows(axes: Axes, names: list[str], width: int = 28) -> None:
    """Row 0 goes on top."""
    labels = [shortened(name, width) for name in names]
    axes.set_yticks(range(len(names)), labels)
    axes.tick_params(labelsize=SMALL)
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)
    inches_left = axes.bbox.width / axes.figure.dpi - max(map(len, labels), default=0) / LETTERS_PER_INCH
    axes.xaxis.set_major_locator(MaxNLocator(max(round(inches_left / _INCHES_A_TICK), 2), steps=[1, 2, 2.5, 5, 10]))


def draw_bars(axes: Axes, importance: pd.Series) -> None:
    top = importance.nlargest(MOST_SHOWN)
    axes.barh(range(len(top)), top, color=COLOURS[0], height=0.7)
    label_rows(axes, top.index.tolist(), 22)


def draw_shuffles(axes: Axes, falls: pd.DataFrame) -> None:
    """One model's rows of a `permutation_importance` table: a box for each feature, and a dot at its mean."""
    by_feature = falls.groupby("feature")["importance"]
    top = by_feature.mean().nlargest(MOST_SHOWN)
    line: dict[str, Any] = {"color": GREY, "linewidth": 0.8}
    spread = by_feature.quantile(np.array([0.05, 0.25, 0.5, 0.75, 0.95])).unstack().loc[top.index]
    low, first, median, third, high = spread.to_numpy().T
    rows = np.arange(len(top))
    axes.hlines(rows, low, high, zorder=1, **line)
    axes.barh(rows, third - first, 0.6, first, color="#d6e8f3", edgecolor=GREY, linewidth=0.8, zorder=2)
    axes.vlines(median, rows - 0.3, rows + 0.3, zorder=3, **line)
    axes.plot(top, range(len(top)), "o", color=COLOURS[0], markersize=4, zorder=4)
    axes.axvline(0, linestyle=":", **line)
    axes.set_xlabel("Fall in held-out C")
    label_rows(axes, top.index.tolist(), 22)
