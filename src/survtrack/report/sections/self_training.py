"""How deep the cascades grew, whether students were kept, and what hiding outcomes costs."""

import itertools

import pandas as pd
from matplotlib.ticker import PercentFormatter

from survtrack.metrics.scorer import METRICS
from survtrack.report.blocks import Block, Picture, Section, Table
from survtrack.report.figures import new_figure, picture
from survtrack.report.wording import number
from survtrack.study.results.reading import StudyResult

ORDER = 25

_MARKERS = "osD^v"


def section(result: StudyResult) -> Section | None:
    students, levels, shares = map(result.table, ("self_training", "cascade", "hidden_shares"))
    blocks: list[Block] = [] if shares is None else [_by_share(shares, result.lead_metric)]
    if students is not None and students["unlabeled"].any():
        blocks.append(_students(students[students["fold"] >= 0]))
    if levels is not None:
        depths = levels[levels["fold"] >= 0].groupby(["model", "repeat", "fold"])["kept"].sum().groupby("model")
        each = [f"{model} {own.mean():.1f} ({own.min()} to {own.max()})" for model, own in depths]
        blocks.append(f"Levels that a cascade grew, on average over the splits: {'; '.join(each)}.")
    title = "Deep forests" if len(blocks) == 1 and levels is not None else "Unlabeled subjects"
    return Section(title, blocks) if blocks else None


def _students(table: pd.DataFrame) -> Table:
    rows = [
        [
            model,
            f"{own['unlabeled'].mean():,.0f}",
            f"{own['kept_student'].sum()} of {len(own)}",
            number((own["teacher_loss"] - own["student_loss"]).mean()),
        ]
        for model, own in table.groupby("model")
    ]
    caption = (
        "The gain is the student's log-likelihood less its teacher's, over inner folds of the labelled training rows. "
        "Where the student was not kept, the teacher predicts."
    )
    return Table(caption, pd.DataFrame(rows, columns=["Model", "Unlabeled rows", "Student kept", "Mean inner gain"]))


def _by_share(table: pd.DataFrame, lead_metric: str) -> Picture:
    figure, margins = new_figure(3.2), []
    for axes, metric in zip(figure.subplots(1, 2), ("c_index", lead_metric), strict=True):
        scores, label = table[table["metric"] == metric], METRICS[metric].label
        for (model, own), marker in zip(scores.groupby("model", sort=False), itertools.cycle(_MARKERS)):
            axes.plot(own["hidden_share"], own["mean"], marker=marker, markersize=4, label=model)
        better = "higher" if METRICS[metric].higher_is_better else "lower"
        axes.set(xlabel="Training outcomes hidden", ylabel=f"{label} ({better} is better)")
        axes.set_xticks(table["hidden_share"].unique())
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        margins.append(f"{(scores['high'] - scores['mean']).median():.2g} for {label}")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    caption = (
        "Mean held-out scores, on the same test rows throughout. At each share every model has the same labelled "
        "rows, and self-trained models also have the hidden rows' columns. A typical 95% interval is plus or minus "
        f"{' and '.join(margins)}; tables/hidden_shares.csv has each."
    )
    return picture(figure, caption)
