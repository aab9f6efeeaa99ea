"""One model's explanation, from the tables of the `explanations` analysis."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.ticker import MaxNLocator

from survtrack.analyses.importance.explanations.cluster_figures import correlation_picture, partition_picture
from survtrack.analyses.importance.explanations.tables import (
    CORRELATION_LINKAGE,
    CORRELATIONS,
    IMPORTANCE_SHUFFLES,
    IMPORTANCES,
    PARTITION_SHAP,
    RANK_OVERLAP,
    SHAP_OVER_TIME,
    SHAP_VALUES,
)
from survtrack.analyses.importance.pooled import BLOCK_IMPORTANCES, pooled_picture
from survtrack.core.tables import Tables
from survtrack.report.blocks import Block, Picture, Section, Table
from survtrack.report.figures import COLOURS, add_legend, new_axes, new_figure, picture
from survtrack.report.importances import METHODS, MOST_SHOWN, draw_bars, draw_shuffles, height_for
from survtrack.report.shap_figures import draw_beeswarm, draw_over_time
from survtrack.report.wording import CAUTION, number, what_is_explained
from survtrack.study.results.events import Events


def explanation_section(tables: Tables, unit: str | None, events: Events) -> Section:
    """`tables` hold one or more models."""
    models = tables[IMPORTANCES]["model"].unique()
    blocks: list[Block] = [CAUTION, *what_is_explained(events)]
    for model in models:
        own = {spec: rows for spec, table in tables.items() if len(rows := table[table["model"] == model])}
        blocks += _blocks(model, own, unit, events)
    return Section(f"What drives {' and '.join(models)}", blocks)


def _blocks(model: str, tables: Tables, unit: str | None, events: Events) -> Iterator[Block]:
    importances = tables[IMPORTANCES].pivot(index="feature", columns="method", values="importance")
    importances = importances[[method for method in METHODS if method in importances]].sort_values(
        "shap", ascending=False
    )
    yield _rankings(model, importances, tables.get(IMPORTANCE_SHUFFLES))
    if BLOCK_IMPORTANCES in tables:
        yield pooled_picture(model, tables[BLOCK_IMPORTANCES])
    if "impurity" in importances:
        shown = importances.head(MOST_SHOWN).apply(lambda column: column.map(number, like=column.abs().max()))
        caption = (
            f"{model}: every importance, averaged over folds. Normalised is the out-of-bag figure over its standard "
            "error among trees. Impurity sums a column's log-rank statistics and favours columns with many values; "
            "the correction takes off what a shuffled copy earns."
        )
        yield Table(caption, shown.rename(columns=METHODS).reset_index(names="Column"))
    if RANK_OVERLAP in tables:
        yield _overlap(model, tables[RANK_OVERLAP])
    figure = new_figure(0.4 + 1.2 * height_for(len(importances)))
    draw_beeswarm(figure.add_subplot(), tables[SHAP_VALUES], importances.index.tolist())
    caption = (
        f"{model}: each dot is a held-out subject. Of two levels, the later in the alphabet is high. "
        "Grey marks a missing value, or a category with more levels."
    )
    yield picture(figure, caption)
    figure = new_figure(2.7)
    over_time = tables[SHAP_OVER_TIME].pivot(index="time", columns="feature", values="importance")
    draw_over_time(figure.add_subplot(ylabel="Mean |SurvSHAP(t)|"), over_time, unit)
    chance = events.interest if events.causes else "being event-free"
    yield picture(figure, f"{model}: how far each column moves the predicted chance of {chance}, at each time.")
    if CORRELATIONS in tables:
        yield correlation_picture(tables[CORRELATIONS], tables[CORRELATION_LINKAGE])
        yield partition_picture(tables[PARTITION_SHAP])


def _rankings(model: str, importances: pd.DataFrame, shuffles: pd.DataFrame | None) -> Picture:
    methods = [method for method in ("out_of_bag", "permutation", "shap") if method in importances]
    figure, panels = new_axes(len(methods), height_for(len(importances)) + 0.2)
    for axes, method in zip(panels, methods, strict=True):
        axes.set(
            title=METHODS[method], xlabel="Fall in a tree's C" if method == "out_of_bag" else "Change in risk score"
        )
        if method == "permutation":
            draw_shuffles(axes, shuffles)
        else:
            draw_bars(axes, importances[method])
    return picture(
        figure, f"{model}: columns ranked by each measure. Boxes hold the middle half of folds and shuffles."
    )


def _overlap(model: str, table: pd.DataFrame) -> Picture:
    figure, (mean, extrapolated) = new_axes(2, 2.7, share_y=True)
    pairs = table.groupby(["first", "second"], sort=False)
    for ((first, second), rows), colour, style in zip(pairs, COLOURS, ["-", "--", ":"], strict=False):
        label = f"{METHODS[first]} and {METHODS[second]}"
        mean.plot(rows["depth"], rows["overlap"], style, color=colour, label=label)
        extrapolated.plot(rows["depth"], rows["extrapolated"], style, color=colour, label=label)
    mean.set(title="Mean overlap", ylim=(0, 1.03))
    extrapolated.set_title(f"Extrapolated, with persistence {table['persistence'].iloc[0]:g}")
    for axes in (mean, extrapolated):
        axes.set(xlabel="Top columns compared", ylabel="Rank-biased overlap")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        add_legend(axes)
    return picture(figure, f"{model}: how far the rankings agree. 1 is the same order, and 0 no column in common.")
