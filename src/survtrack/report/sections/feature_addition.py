"""Scores on the top columns of each ranking."""

import pandas as pd

from survtrack.report.blocks import Block, Section, Table
from survtrack.report.figures import COLOURS, new_figure, picture
from survtrack.report.importances import METHODS
from survtrack.report.wording import number
from survtrack.study.results.reading import StudyResult

ORDER = 64

_MOST_LINEAR = 30


def section(result: StudyResult) -> Section | None:
    table = result.table("feature_addition")
    if table is None:
        return None
    blocks: list[Block] = []
    for model, own in table.groupby("model", sort=False):
        figure = new_figure(3.0)
        inner, test = figure.subplots(1, 2, sharey=True)
        for (ranking, rows), colour, marker in zip(own.groupby("ranking", sort=False), COLOURS, "os^", strict=False):
            means = rows.groupby("columns")[["inner_c", "test_c"]].mean()
            for axes, score in ((inner, "inner_c"), (test, "test_c")):
                axes.plot(means[score], color=colour, marker=marker, markersize=3.5, label=METHODS[ranking])
        scale = "log" if own["columns"].max() > _MOST_LINEAR else "linear"
        inner.set(title="Inner folds", xlabel="Columns", ylabel="Harrell C", xscale=scale)
        test.set(title="Held-out rows", xlabel="Columns", xscale=scale)
        for axes in (inner, test):
            axes.xaxis.set_major_formatter("{x:g}")
        inner.legend(fontsize=8.5)
        blocks.append(
            picture(
                figure,
                f"{model}, fitted again on the top columns of each ranking. Rankings come from training rows alone.",
            )
        )
    caption = (
        "Inner folds chose the number of columns, so these held-out scores are fair. The peak of a held-out "
        "curve above is not: it is the best of many tries."
    )
    return Section("Would fewer columns do?", [*blocks, Table(caption, _chosen(table), label_columns=2)])


def _chosen(table: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (model, ranking), own in table.groupby(["model", "ranking"], sort=False):
        chosen, whole = own[own["is_chosen"]], own.drop_duplicates(["repeat", "fold"], keep="last")
        sizes = " to ".join(dict.fromkeys(map(str, (chosen["columns"].min(), chosen["columns"].max()))))
        rows.append((model, METHODS[ranking], sizes, number(chosen["test_c"].mean()), number(whole["test_c"].mean())))
    return pd.DataFrame(rows, columns=["Model", "Ranking", "Columns chosen", "Held-out C", "With all columns"])
