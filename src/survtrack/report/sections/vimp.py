"""The spread of forest importances, and what each threshold on them would score."""

import numpy as np
import pandas as pd

from survtrack.report.blocks import Block, Picture, Section
from survtrack.report.figures import COLOURS, GREY, new_figure, picture
from survtrack.study.results.reading import StudyResult

ORDER = 56


def section(result: StudyResult) -> Section | None:
    importances, scores = result.table("vimp"), result.table("vimp_threshold")
    if importances is None:
        return None
    own = importances[(importances["model"] == importances["model"].iloc[0]) & (importances["repeat"] >= 0)]
    blocks: list[Block] = [_distribution(own)] if (own["importance"] > 0).any() else []
    blocks += [] if scores is None or scores.empty else [_by_threshold(scores)]
    return Section("Forest importance threshold", blocks) if blocks else None


def _distribution(table: pd.DataFrame) -> Picture:
    positive = table[table["importance"] > 0]
    logs = [np.log10(own["importance"].clip(lower=1e-7)) for _, own in positive.groupby(["repeat", "fold"])][:20]
    figure = new_figure(2.9)
    axes = figure.add_subplot()
    axes.violinplot(logs, showmedians=True, widths=0.8)
    powers = np.arange(np.floor(min(map(min, logs))), max(map(max, logs)) + 1)
    axes.set_yticks(powers, [f"{10**power:g}" for power in powers])
    axes.set(xlabel="Split", ylabel="Fall in out-of-bag C", xticks=range(1, len(logs) + 1))
    share = 1 - len(positive) / len(table)
    return picture(figure, f"Importances above zero, on a log scale. The other {share:.0%} are zero or negative.")


def _by_threshold(scores: pd.DataFrame) -> Picture:
    figure = new_figure(3.2, 7.5)
    axes, kept = figure.add_subplot(), scores.groupby("threshold")["kept"].mean()
    for number, (model, own) in enumerate(scores.groupby("model", sort=False)):
        c_index = own.groupby("threshold")["c_index"].agg(["mean", "std"]).reindex(kept.index)
        places = np.arange(len(kept)) + 0.05 * (number - scores["model"].nunique() // 2)
        colour = COLOURS[number % len(COLOURS)]
        axes.errorbar(places, c_index["mean"], c_index["std"], fmt="o-", color=colour, elinewidth=0.7, label=model)
    axes.axhline(0.5, color=GREY, linestyle=":")
    axes.set_xticks(range(len(kept)), [f"{threshold:g}\n{count:,.0f} pass" for threshold, count in kept.items()])
    axes.set(xlabel="Importance threshold", ylabel="Held-out Harrell C")
    figure.legend(loc="outside right upper", fontsize=8.5)
    caption = (
        "Means and standard deviations over the splits. This only describes: each split chose its own threshold "
        "from its training rows, and choosing one from this plot would flatter it."
    )
    return picture(figure, caption)
