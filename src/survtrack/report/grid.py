"""The report of a grid of simulations: errors against the true RMST, their box plots, and paired tests."""

import itertools

import pandas as pd
from matplotlib.cbook import boxplot_stats

from survtrack.core.output.ownership import OwnedFolder, Sharing
from survtrack.report.blocks import Block, Bullets, Picture, Section, Table
from survtrack.report.export import export
from survtrack.report.figures import COLOURS, GREY, new_axes, picture, styled
from survtrack.report.importances import label_rows
from survtrack.report.page import page_html
from survtrack.report.wording import counted, p_value
from survtrack.study.grid.replications import CELL, replication_means
from survtrack.study.grid.results import GridResult
from survtrack.study.results.reading import REPORT

_ERRORS = ("mae", "mse")
_CONSTANT = {"km": "km (constant)"}


def write_grid_report(result: GridResult, folder: OwnedFolder) -> None:
    failures = [f"{model} failed ({message}), and is scored on the rest." for model, message in result.failures.items()]
    with styled():
        sections = [_section(result, experiment) for experiment in result.summary["experiment"].unique()]
    sections = ([Section("Failures", [Bullets(failures)])] if failures else []) + sections
    folder.write(REPORT, page_html(result.name, grid_sentence(result), sections), Sharing.ANYWHERE)
    export(sections, grid_sentence(result), folder)


def grid_sentence(result: GridResult) -> str:
    cells = len(result.scores[CELL].drop_duplicates())
    count = result.scores["replication"].nunique()
    return (
        f"{counted(cells, 'setting')}, {counted(count, 'replication')} of each. Errors are of held-out "
        "subjects against their true RMST, averaged over the K times."
    )


def error_table(result: GridResult, experiment: str) -> pd.DataFrame:
    """Means with standard deviations, by K, n and model down and by error and p across. A star marks the least."""
    rows = result.summary[(result.summary["experiment"] == experiment) & result.summary["metric"].isin(_ERRORS)]
    is_best = rows["mean"] == rows.groupby([*CELL, "metric"])["mean"].transform("min")
    spread = rows["sd"].map(" ({:.3f})".format).where(rows["sd"].notna(), "")
    rows = rows.assign(text=is_best.map({True: "*", False: ""}) + rows["mean"].map("{:.3f}".format) + spread)
    columns = rows["metric"].str.upper() + ", p = " + rows["features"].astype(str)
    return _laid_out(rows.assign(column=columns).sort_values("metric", kind="stable"), "Model")


def _laid_out(rows: pd.DataFrame, heading: str) -> pd.DataFrame:
    table = rows.pivot_table("text", ["n_taus", "subjects", "model"], "column", "first", sort=False).fillna("-")
    table = table[rows["column"].unique()].rename(index=_CONSTANT)
    return table.rename_axis(index=["K", "n", heading], columns=None).reset_index()


def _section(result: GridResult, experiment: str) -> Section:
    caption = (
        "Mean absolute error (MAE) and mean squared error (MSE) in restricted mean survival time (RMST), as the mean "
        "(standard deviation) over replications, for K times, n subjects and p features. A star marks the least "
        "error of each setting."
    )
    blocks: list[Block] = [Table(caption, error_table(result, experiment), 3), *_tests(result, experiment)]
    means = replication_means(result.scores[result.scores["experiment"] == experiment])
    blocks += [_boxes(rows, *place) for place, rows in means.groupby(["n_taus", "subjects"], sort=False)]
    return Section(f"Experiment {experiment}", blocks)


def _tests(result: GridResult, experiment: str) -> list[Table]:
    """The first model listed, against each of the others."""
    pairs = result.comparisons.query("experiment == @experiment and metric == 'mse'")
    if pairs.empty:
        return []
    listed = [model for model in result.manifest.config.models if model != "km"]
    first = next(model for model in [*listed, *pairs["model"]] if model in set(pairs["model"]))
    turned = pairs.assign(model=pairs["other"], other=pairs["model"], difference=-pairs["difference"])
    rows = pd.concat([turned, pairs]).sort_index().query("other == @first")
    text = (-rows["difference"]).map("{:+z.4f}".format) + "\nHolm p " + rows["holm_p"].map(p_value)
    caption = (
        f"MSE of {first} minus each other model's, on the same cohorts: negative favours {first}. P-values are from "
        "Wilcoxon's signed-rank test over replications, with Holm's adjustment for every pair in a setting."
    )
    return [
        Table(
            caption, _laid_out(rows.assign(text=text, column=rows["features"].astype(str) + " features"), "Against"), 3
        )
    ]


def _boxes(rows: pd.DataFrame, n_taus: int, subjects: int) -> Picture:
    models = rows["model"].unique()
    widths = rows["features"].unique()
    figure, panels = new_axes(len(_ERRORS) * len(widths), 0.9 + 0.25 * len(models))
    for metric, row in zip(_ERRORS, itertools.batched(panels, len(widths), strict=True), strict=True):
        for axes in row[1:]:
            axes.sharex(row[0])
        for p, axes in zip(widths, row, strict=True):
            own = rows[(rows["metric"] == metric) & (rows["features"] == p)]
            axes.bxp(
                [boxplot_stats(own.loc[own["model"] == model, "value"].to_numpy())[0] for model in models],
                positions=range(len(models)),
                orientation="horizontal",
                widths=0.6,
                manage_ticks=False,
                medianprops={"color": COLOURS[0], "linewidth": 2},
                flierprops={"markersize": 3},
            )
            axes.axvline(own.loc[own["model"] == "km", "value"].median(), color=GREY, linestyle=":")
            label_rows(axes, [_CONSTANT.get(model, model) for model in models], 18)
            axes.set_xlabel(f"{metric.upper()}, p = {p}")
    return picture(
        figure, f"Replications at K = {n_taus} and n = {subjects}. The dotted line is the constant's median."
    )
