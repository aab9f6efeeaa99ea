"""How deep the cascades grew, whether students were kept, and what hiding outcomes costs."""

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from survtrack.metrics.scorer import METRICS
from survtrack.report.blocks import Block, Picture, Section, Table
from survtrack.report.figures import COLOURS, new_figure, picture
from survtrack.report.wording import number
from survtrack.study.results import StudyResult

ORDER = 51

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
    figure, models, shares = new_figure(3.4), table["model"].unique(), table["hidden_share"].unique()
    step = min(np.diff(shares).min(initial=1.0) * 0.5 / len(models), 0.012)
    for axes, metric in zip(figure.subplots(1, 2), ("c_index", lead_metric), strict=True):
        for place, model in enumerate(models):
            own = table[(table["model"] == model) & (table["metric"] == metric)]
            at, colour = own["hidden_share"] + step * (place - (len(models) - 1) / 2), COLOURS[place % len(COLOURS)]
            axes.vlines(at, own["low"], own["high"], color=colour, alpha=0.35, linewidth=1)
            axes.plot(at, own["mean"], marker=_MARKERS[place % len(_MARKERS)], markersize=4, color=colour, label=model)
        better = "higher" if METRICS[metric].higher_is_better else "lower"
        axes.set(
            xlabel="Training outcomes hidden", ylabel=f"{METRICS[metric].label} ({better} is better)", xticks=shares
        )
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    caption = (
        "Mean held-out scores with 95% intervals, on the same test rows throughout. At each share every model has the "
        "same labelled rows, and self-trained models also have the hidden rows' columns."
    )
    return picture(figure, caption)
