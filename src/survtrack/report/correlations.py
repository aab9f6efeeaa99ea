"""A matrix of correlations as a heat map."""

import numpy as np
from matplotlib.axes import Axes

from survtrack.core.arrays import Floats
from survtrack.report.figures import SMALL, add_colour_bar
from survtrack.report.importances import shortened

# Thirty rows and their names just fit across a panel.
_LONGEST_NAME = 13


def heatmap_height(rows: int) -> float:
    return 1.7 + min(0.3 * rows + 0.5, 3.4)


def draw_correlations(axes: Axes, matrix: Floats, names: list[str]) -> None:
    places = np.arange(len(names))
    labels = [shortened(name, _LONGEST_NAME) for name in names]
    cells = axes.pcolormesh(places, places, matrix, cmap="RdBu_r", vmin=-1, vmax=1)
    add_colour_bar(axes, cells, "Pearson's r").set_ticks([-1, 0, 1])
    axes.set_xticks(places, labels, rotation=90, fontsize=SMALL)
    axes.set_yticks(places, labels, fontsize=SMALL)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.spines[:].set_visible(False)
