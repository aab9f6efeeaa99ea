"""Figures of gene lists: their overlap, their correlation and their coefficients."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import SubFigure
from matplotlib.ticker import MaxNLocator

from survtrack.report.blocks import Picture
from survtrack.report.correlations import draw_correlations, heatmap_height
from survtrack.report.figures import COLOURS, GREY, SMALL, add_legend, new_figure, new_panels, picture

MOST_INTERSECTIONS = 40
_BARS_IN_A_PANEL = 20


def intersections(lists: Mapping[str, set[str]]) -> list[tuple[tuple[bool, ...], int]]:
    """How many genes are in exactly each combination of lists; the largest counts first, then the widest."""
    counts = Counter(tuple(gene in own for own in lists.values()) for gene in set().union(*lists.values()))
    return sorted(counts.items(), key=lambda item: (item[1], sum(item[0]), item[0]), reverse=True)


def upset_plot(lists: Mapping[str, set[str]], caption: str) -> Picture:
    shown = intersections(lists)[:MOST_INTERSECTIONS]
    parts = list(itertools.batched(shown, _BARS_IN_A_PANEL, strict=False))
    figure, panels = new_panels(len(parts), 1.7 + 0.17 * len(lists))
    names = [f"{name} ({len(genes)})" for name, genes in lists.items()]
    for panel, part in zip(panels, parts, strict=True):
        _draw_intersections(panel, part, names, tallest=shown[0][1])
    return picture(figure, caption)


def _draw_intersections(
    panel: SubFigure, shown: Sequence[tuple[tuple[bool, ...], int]], names: list[str], tallest: int
) -> None:
    member = np.array([pattern for pattern, _ in shown])
    sizes = [size for _, size in shown]
    heights = [1.5, 0.17 * len(names)]
    bars, dots = panel.subplots(2, sharex=True, height_ratios=heights, gridspec_kw={"hspace": 0.05})
    bars.bar_label(bars.bar(range(len(shown)), sizes, color=COLOURS[0]), fontsize=SMALL)
    bars.set(ylabel="Genes", xticks=[], xlim=(-0.7, _BARS_IN_A_PANEL - 0.3), ylim=(0, 1.15 * tallest))
    bars.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    columns, rows = np.indices(member.shape).reshape(2, -1)
    dots.scatter(columns, rows, 30, np.where(member.ravel(), "#1f2937", "#e5e7eb"))
    dots.vlines(range(len(shown)), member.argmax(axis=1), len(names) - 1 - member[:, ::-1].argmax(axis=1), "#1f2937")
    dots.set_yticks(range(len(names)), names, fontsize=SMALL)
    dots.set(ylim=(len(names) - 0.4, -0.6))
    dots.tick_params(length=0)
    dots.spines[:].set_visible(False)


def correlation_heatmap(pairs: pd.DataFrame, caption: str) -> Picture:
    """From rows of `gene`, `other` and `r`, with like genes side by side."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    matrix = pairs.pivot(index="gene", columns="other", values="r").fillna(0.0)
    order = leaves_list(linkage(matrix, "average"))
    figure = new_figure(heatmap_height(len(matrix)))
    draw_correlations(figure.add_subplot(), matrix.to_numpy()[np.ix_(order, order)], matrix.index[order].tolist())
    return picture(figure, caption)


def random_sets_plot(own: float, random: pd.Series, caption: str) -> Picture:
    figure = new_figure(2.3)
    axes = figure.add_subplot()
    axes.hist(random, 25, color=GREY, alpha=0.5, label="Random sets")
    axes.axvline(own, color=COLOURS[2], linewidth=2, label="Selected genes")
    axes.set(xlabel="Mean held-out Harrell C", ylabel="Sets")
    add_legend(axes)
    return picture(figure, caption)
