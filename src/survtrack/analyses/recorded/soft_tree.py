"""A soft decision tree, with each leaf's share of subjects and RMST."""

import numpy as np
import pandas as pd
from matplotlib import colormaps

from survtrack.models.neural.rmst_networks import SOFT_TREE
from survtrack.report.blocks import Picture, Section
from survtrack.report.figures import GREY, new_figure, picture
from survtrack.report.importances import shortened
from survtrack.report.wording import time_text
from survtrack.study.results.reading import StudyResult

_MOST_LEVELS = 5


def soft_tree_section(result: StudyResult) -> Section | None:
    """That of the best model which has a tree."""
    table = result.table(SOFT_TREE)
    models = [] if table is None else [model for model in result.means.index if model in set(table["model"])]
    if table is None or not models:
        return None
    (_, fold), nodes = next(iter(table[table["model"] == models[0]].groupby(["repeat", "fold"])))
    rows = "all subjects" if fold < 0 else "one split's training subjects"
    return Section("Soft tree", [_draw(nodes.set_index("node"), f"{models[0]}, fitted on {rows}", result.time_unit)])


def _draw(nodes: pd.DataFrame, name: str, unit: str | None) -> Picture:
    depth = min(int(np.log2(len(nodes) + 1)) - 1, _MOST_LEVELS)
    first_leaf = 2**depth - 1
    leaves = nodes.loc[first_leaf : 2 * first_leaf]
    figure = new_figure(1.3 + 0.36 * len(leaves))
    tree, shares, rmst = figure.subplots(1, 3, sharey=True, width_ratios=[4.2, 1, 1.2])

    def place(node: int) -> tuple[int, float]:
        level = int(np.log2(node + 1))
        return level, (node + 1.5 - 2**level) * 2 ** (depth - level) - 0.5

    for node in range(1, 2 * first_leaf + 1):
        (x, y) = place(node)
        (_, above) = place((node - 1) // 2)
        tree.plot([x - 1, x - 1, x], [above, y, y], color=GREY, linewidth=0.5 + 7 * nodes.loc[node, "share"])
    for node in nodes.loc[: first_leaf - 1].itertuples():
        text = f"{shortened(node.feature, 16)}\nr = {node.correlation:+.2f}"
        box = {"boxstyle": "round", "facecolor": "white", "edgecolor": GREY}
        tree.text(*place(node.Index), text, ha="center", va="center", fontsize=8, bbox=box)
    tree.set(xlim=(-0.6, depth), ylim=(len(leaves) - 0.5, -0.5))
    tree.axis("off")
    colours = colormaps["cividis"](0.85 * (1 - leaves["rmst"] / leaves["tau"]))
    titles = "Share of subjects", f"RMST to {time_text(leaves['tau'].iloc[0], unit)}"
    for axes, column, title, form in zip((shares, rmst), ("share", "rmst"), titles, ("{:.0%}", "{:,.4g}"), strict=True):
        axes.bar_label(axes.barh(range(len(leaves)), leaves[column], 0.6, color=colours), fmt=form, padding=2)
        axes.set(title=title, xlim=(0, 1.35 * leaves[column].max()))
        axes.axis("off")
    caption = (
        f"The first network of {name}. A subject is shared among the leaves, and predicted as their weighted mean. "
        "Every decision reads all columns: its box names the one most correlated with taking the upper branch."
    )
    return picture(figure, caption + (f" Levels past {depth} are pooled." if len(nodes) > 2 * first_leaf + 1 else ""))
