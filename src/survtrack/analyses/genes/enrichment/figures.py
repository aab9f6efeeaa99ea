"""The dot plot and the gene-concept network, from an enrichment table."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from survtrack.report.blocks import Picture
from survtrack.report.figures import COLOURS, GREY, SMALL, add_colour_bar, new_figure, picture
from survtrack.report.importances import shortened

_DOT_AREA = 160


def dot_plot(table: pd.DataFrame, caption: str) -> Picture:
    figure = new_figure(1.5 + 0.32 * max(len(table), 4))
    axes = figure.add_subplot()
    rows = np.arange(len(table))
    strength = -np.log10(table["adjusted_p"].clip(lower=1e-300))
    area = _DOT_AREA / table["found"].max()
    dots = axes.scatter(
        table["found"] / table["listed"],
        rows,
        area * table["found"],
        strength,
        cmap="viridis_r",
        vmin=0,
        vmax=max(strength.max(), 2),
        edgecolors=GREY,
        linewidths=0.5,
    )
    counted = zip(table["gene_set"], table["found"], table["set_size"], strict=True)
    labels = [f"{_wrapped(name, 26, 2)}  {found}/{size}" for name, found, size in counted]
    axes.set_yticks(rows, labels, fontsize=SMALL)
    axes.set(xlabel="Share of the listed genes in the set", ylim=(len(table) - 0.4, -0.6))
    axes.set_xlim(0, 1.15 * (table["found"] / table["listed"]).max())
    axes.xaxis.set_major_locator(MaxNLocator(3))
    axes.grid(axis="y", color="#e5e7eb")
    axes.set_axisbelow(True)
    add_colour_bar(axes, dots, "-log10 adjusted p").ax.axvline(-np.log10(0.05), color="black", linewidth=1)
    return picture(figure, caption)


def concept_network(table: pd.DataFrame, caption: str, most_genes: int = 40) -> Picture:
    """Sets on the left and genes on the right, so that no label can hide another."""
    links = table.assign(gene=table["genes"].str.split(";"), row=range(len(table))).explode("gene")
    shared = links.groupby("gene")["row"].agg(["size", "mean"]).nlargest(most_genes, "size").sort_values("mean")
    gene_height = pd.Series((np.arange(len(shared)) + 0.5) / len(shared), shared.index)
    figure = new_figure(0.8 + max(0.6 * len(table), 0.2 * len(shared)))
    axes = figure.add_subplot()
    along = np.linspace(0, 1, 30)
    for row, own in links[links["gene"].isin(shared.index)].groupby("row"):
        colour = COLOURS[row % len(COLOURS)]
        height = (row + 0.5) / len(table)
        for end in gene_height[own["gene"]]:
            axes.plot(along, height + (end - height) * along**2 * (3 - 2 * along), color=colour, alpha=0.65, lw=1.1)
        axes.scatter(0, height, 60 + 200 * own["found"].iloc[0] / table["found"].max(), colour, zorder=3)
        label = _wrapped(own["gene_set"].iloc[0], 22, 4)
        axes.text(-0.1, height, label, ha="right", va="center", fontsize=SMALL)
    axes.scatter(np.ones(len(shared)), gene_height, 24, GREY, zorder=3)
    for gene, height in gene_height.items():
        axes.text(1.05, height, shortened(gene, 16), va="center", fontsize=SMALL)
    axes.set(xlim=(-0.1, 1.04), ylim=(1, 0))
    axes.set_axis_off()
    return picture(figure, caption)


def _wrapped(name: str, width: int, lines: int) -> str:
    """Collections join a set's words with underscores or hyphens."""
    spaced = name if " " in name else name.replace("_" if "_" in name else "-", " ")
    return textwrap.fill(spaced, width, max_lines=lines, placeholder="…")
