"""A soft decision tree, with each leaf's share of subjects and its RMST, or its risks where events compete."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

from survtrack.models.neural.rmst_networks import SOFT_TREE, SOFT_TREE_RISKS
from survtrack.report.blocks import Picture, Section
from survtrack.report.figures import COLOURS, GREY, SMALL, add_legend, new_panels, picture
from survtrack.report.importances import shortened
from survtrack.report.wording import time_text
from survtrack.study.results.events import Events
from survtrack.study.results.reading import StudyResult

_MOST_LEVELS = 5
_FIT = ["model", "repeat", "fold"]


def soft_tree_section(result: StudyResult) -> Section | None:
    """That of the best model which has a tree."""
    table = result.table(SOFT_TREE)
    models = [] if table is None else [model for model in result.means.index if model in set(table["model"])]
    if table is None or not models:
        return None
    fit, nodes = next(iter(table[table["model"] == models[0]].groupby(_FIT)))
    nodes = nodes.set_index("node")
    risks = result.table(SOFT_TREE_RISKS)
    if risks is not None:
        own = risks.groupby(_FIT).get_group(fit)
        nodes["risk"] = result.events.rows_of_interest(own).set_index("node")["incidence"]
        nodes["any_risk"] = own.groupby("node")["incidence"].sum()
    rows = "all subjects" if fit[-1] < 0 else "one split's training subjects"
    return Section("Soft tree", [_draw(nodes, f"{models[0]}, fitted on {rows}", result)])


def _draw(nodes: pd.DataFrame, name: str, result: StudyResult) -> Picture:
    depth = min(int(np.log2(len(nodes) + 1)) - 1, _MOST_LEVELS)
    leaves = nodes.loc[2**depth - 1 : 2 ** (depth + 1) - 2]
    tau = time_text(leaves["tau"].iloc[0], result.time_unit)
    lost = leaves["tau"] - leaves["rmst"]
    figure, (branches, ends) = new_panels(2, 0.8 + 0.36 * len(leaves))
    caption = (
        f"The first network of {name}. A subject is shared among the leaves, and predicted as their weighted mean. "
        "Every decision reads all columns: its box names the one most correlated with taking the upper branch."
    )
    if "risk" in leaves:
        shares, risks, times = ends.subplots(1, 3, width_ratios=[1, 1.9, 1])
        _draw_risks(risks, leaves, f"Risk by {tau}", result.events)
        _draw_bars(shares, leaves["share"], "Subjects", "{:.0%}", GREY)
        _draw_bars(times, lost, "Time lost", "{:,.3g}" if lost.max() < 100 else "{:,.0f}", COLOURS[2])
        caption += (
            f" Time lost is the area under the risk of {result.events.interest}. One tree serves every kind of event, "
            f"so a decision may be there for {result.events.competing} alone."
        )
    else:
        shares, times = ends.subplots(1, 2)
        colours = colormaps["cividis"](0.85 * lost / leaves["tau"])
        _draw_bars(shares, leaves["share"], "Subjects", "{:.0%}", colours)
        _draw_bars(times, leaves["rmst"], f"RMST to {tau}", "{:,.4g}", colours)
        caption += " RMST is the restricted mean survival time: the mean time spent event-free."
    for axes in ends.axes:
        axes.set(xticks=[], yticks=[], ylim=(len(leaves) - 0.5, -0.5))
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    shares.set_yticks(range(len(leaves)), [f"Leaf {number + 1}" for number in range(len(leaves))], fontsize=SMALL)
    _draw_decisions(branches.add_subplot(title="Decisions"), nodes, depth)
    if result.manifest.cohort.delayed_entry:
        caption += " The leaves are for someone who is event-free at the earliest entry."
    if leaves.index[-1] < nodes.index[-1]:
        caption += f" Levels past {depth} are pooled."
    return picture(figure, caption)


def _draw_decisions(axes: Axes, nodes: pd.DataFrame, depth: int) -> None:
    first_leaf = 2**depth - 1

    def place(node: int) -> tuple[int, float]:
        level = int(np.log2(node + 1))
        return level, (node + 1.5 - 2**level) * 2 ** (depth - level) - 0.5

    for node in range(1, 2 * first_leaf + 1):
        (x, y) = place(node)
        (_, above) = place((node - 1) // 2)
        axes.plot([x - 1, x - 1, x], [above, y, y], color=GREY, linewidth=0.5 + 7 * nodes.loc[node, "share"])
    for node in nodes.loc[: first_leaf - 1].itertuples():
        text = f"{shortened(node.feature, 13)}\nr = {node.correlation:+.2f}"
        box = {"boxstyle": "round", "facecolor": "white", "edgecolor": GREY}
        axes.text(*place(node.Index), text, ha="center", va="center", fontsize=SMALL, bbox=box)
    for leaf in range(first_leaf + 1):
        axes.text(depth, leaf, f"  Leaf {leaf + 1}", va="center", fontsize=SMALL)
    axes.set(xlim=(-0.15 * depth, depth), ylim=(first_leaf + 0.5, -0.5))
    axes.axis("off")


def _draw_bars(axes: Axes, values: pd.Series, title: str, form: str, colours: str | np.ndarray) -> None:
    axes.bar_label(axes.barh(range(len(values)), values, 0.6, color=colours), fmt=form, padding=2, fontsize=SMALL)
    axes.set(title=title, xlim=(0, 1.7 * values.max() or 1))


def _draw_risks(axes: Axes, leaves: pd.DataFrame, title: str, events: Events) -> None:
    places = range(len(leaves))
    others = leaves["any_risk"] - leaves["risk"]
    axes.barh(places, leaves["risk"], 0.6, color=COLOURS[2], label=shortened(events.interest, 40))
    bars = axes.barh(places, others, 0.6, leaves["risk"], color=COLOURS[5], label=shortened(events.competing, 40))
    labels = [f"{own:.0%} + {other:.0%}" for own, other in zip(leaves["risk"], others, strict=True)]
    axes.bar_label(bars, labels, padding=2, fontsize=SMALL)
    axes.set(title=title, xlim=(0, 2.2 * leaves["any_risk"].max() or 1))
    add_legend(axes)
