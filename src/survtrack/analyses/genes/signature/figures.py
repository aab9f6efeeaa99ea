"""Figures of gene lists: their overlap, their correlation and their coefficients."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from survtrack.report.blocks import Picture
from survtrack.report.figures import COLOURS, GREY, new_figure, picture

MOST_INTERSECTIONS = 40


def intersections(lists: Mapping[str, set[str]]) -> list[tuple[tuple[bool, ...], int]]:
    """How many genes are in exactly each combination of lists; the largest counts first, then the widest."""
    counts = Counter(tuple(gene in own for own in lists.values()) for gene in set().union(*lists.values()))
    return sorted(counts.items(), key=lambda item: (item[1], sum(item[0]), item[0]), reverse=True)


def upset_plot(lists: Mapping[str, set[str]], caption: str) -> Picture:
    shown = intersections(lists)[:MOST_INTERSECTIONS]
    member = np.array([pattern for pattern, _ in shown])
    sizes = [size for _, size in shown]
    figure = new_figure(1.9 + 0.19 * len(lists))
    bars, dots = figure.subplots(2, sharex=True, height_ratios=[1.6, 0.19 * len(lists)])
    bars.bar_label(bars.bar(range(len(shown)), sizes, color=COLOURS[0]), fontsize=7.5)
    bars.set(ylabel="Genes", xticks=[], xlim=(-0.7, max(len(shown), 20) - 0.3), ymargin=0.15)
    bars.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    columns, rows = np.indices(member.shape).reshape(2, -1)
    dots.scatter(columns, rows, 34, np.where(member.ravel(), "#1f2937", "#e5e7eb"))
    dots.vlines(range(len(shown)), member.argmax(axis=1), len(lists) - 1 - member[:, ::-1].argmax(axis=1), "#1f2937")
    dots.set_yticks(range(len(lists)), [f"{name} ({len(genes)})" for name, genes in lists.items()], fontsize=8.5)
    dots.set(ylim=(len(lists) - 0.4, -0.6))
    dots.tick_params(length=0)
    dots.spines[:].set_visible(False)
    return picture(figure, caption)


def correlation_heatmap(pairs: pd.DataFrame, caption: str) -> Picture:
    """From rows of `gene`, `other` and `r`, with like genes side by side."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    matrix = pairs.pivot(index="gene", columns="other", values="r").fillna(0.0)
    order = leaves_list(linkage(matrix, "average"))
    matrix, side = matrix.iloc[order, order], 2.2 + 0.15 * len(matrix)
    figure = new_figure(side, side + 1)
    axes = figure.add_subplot(aspect="equal")
    ticks = np.arange(len(matrix)) + 0.5
    figure.colorbar(axes.pcolormesh(matrix, cmap="RdBu_r", vmin=-1, vmax=1), label="Pearson's r", shrink=0.7)
    axes.set_xticks(ticks, matrix.index, rotation=90, fontsize=8)
    axes.set_yticks(ticks, matrix.index, fontsize=8)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    return picture(figure, caption)


def random_sets_plot(own: float, random: pd.Series, caption: str) -> Picture:
    figure = new_figure(2.4, 6.5)
    axes = figure.add_subplot()
    axes.hist(random, 25, color=GREY, alpha=0.5, label="Random sets")
    axes.axvline(own, color=COLOURS[2], linewidth=2, label="Selected genes")
    axes.set(xlabel="Mean held-out Harrell C", ylabel="Sets")
    figure.legend(loc="outside right upper")
    return picture(figure, caption)
