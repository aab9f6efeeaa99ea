"""Correlated columns: their matrix and dendrogram, and SHAP with and without the clusters."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import dendrogram

from survtrack.report.blocks import Picture
from survtrack.report.correlations import draw_correlations, heatmap_height
from survtrack.report.figures import COLOURS, GREY, add_legend, new_axes, new_figure, picture
from survtrack.report.importances import MOST_SHOWN, label_rows


def correlation_picture(correlations: pd.DataFrame, linkage: pd.DataFrame) -> Picture:
    """`correlations` come in the dendrogram's order."""
    names = correlations["first"].unique().tolist()
    cut = linkage["cut"].iloc[0]
    figure, (matrix, tree) = new_axes(2, heatmap_height(len(names)))
    draw_correlations(matrix, correlations["r"].to_numpy().reshape(len(names), -1), names)
    label_rows(tree, names, 22)
    drawn = dendrogram(linkage[["one", "other", "distance", "size"]].to_numpy(), no_plot=True)
    for across, distances in zip(drawn["icoord"], drawn["dcoord"], strict=True):
        # SciPy puts the leaves at 5, 15, 25 and so on.
        tree.plot(
            distances, (np.array(across) - 5) / 10, color=COLOURS[2] if max(distances) <= cut else GREY, linewidth=1.2
        )
    tree.axvline(cut, color="black", linestyle=":", linewidth=1)
    tree.set(xlabel="1 - |r|", xlim=(0, 1.02))
    caption = (
        "Correlations among the leading columns in the first split's training rows. Columns that join left of the "
        f"dotted line form a cluster, in which every pair has |r| of {1 - cut:g} or more. A category counts by "
        "its most correlated level."
    )
    return picture(figure, caption)


def partition_picture(table: pd.DataFrame) -> Picture:
    shown = table.sort_values(["whole_cluster", "partition"], ascending=False).head(MOST_SHOWN)
    figure = new_figure(1.1 + 0.3 * len(shown))
    axes = figure.add_subplot()
    rows = np.arange(len(shown))
    axes.barh(rows - 0.18, shown["plain"], 0.36, color=COLOURS[5], label="Each column alone")
    axes.barh(rows + 0.18, shown["partition"], 0.36, color=COLOURS[0], label="Correlated columns together")
    spans = shown.assign(row=rows)[shown["cluster"].duplicated(keep=False)].groupby("cluster")
    if len(spans):
        first = spans["row"].min() - 0.36
        last = spans["row"].max() + 0.36
        axes.vlines(spans["whole_cluster"].first(), first, last, color=COLOURS[2], label="A cluster's sum")
    add_legend(axes)
    axes.set_xlabel("Mean |SHAP|")
    label_rows(axes, shown["feature"].tolist())
    caption = (
        "On the first split's held-out rows. The partition explanation changes correlated columns together. Where "
        "the two bars agree, correlation is not distorting that column's share."
    )
    return picture(figure, caption)
