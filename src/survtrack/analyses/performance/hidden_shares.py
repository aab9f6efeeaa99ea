"""Each model's scores as more of the training outcomes are hidden."""

import itertools
from typing import Annotated, ClassVar

import pandas as pd
from matplotlib.ticker import PercentFormatter
from pydantic import Field

from survtrack.analyses.base import ComparedStudy, ModelAnalysis
from survtrack.compose.self_training import SELF_TRAINING
from survtrack.core.errors import InputError
from survtrack.core.settings import Several
from survtrack.core.tables import Tables, TableSpec
from survtrack.metrics.scorer import METRICS
from survtrack.models.cascade.deep_forest import CASCADE
from survtrack.report.blocks import Block, Picture, Section, Table
from survtrack.report.figures import add_legend, new_axes, picture
from survtrack.report.wording import number, which_is_better
from survtrack.study.design.plan import Plan, make_plan
from survtrack.study.results.comparison import Comparison
from survtrack.study.results.reading import StudyResult
from survtrack.study.running.tasks import TaskResult

HIDDEN_SHARES = TableSpec(
    "hidden_shares", ["model", "metric", "mean", "low", "high", "splits", "hidden_share"], per_subject=False
)

_MARKERS = "osD^v"


class HiddenShares(ModelAnalysis):
    """Runs the study again with more and more of the training outcomes hidden, to show what unlabelled rows add.

    By default it is of every model but `km`.
    """

    name: ClassVar[str] = "hidden_shares"
    takes_causes: ClassVar[bool] = True

    shares: Several[Annotated[float, Field(ge=0, lt=1)]] = Field(
        [0.0, 0.25, 0.5, 0.75],
        min_length=1,
        description="the shares of training outcomes to hide, besides the study's own",
    )

    def check(self, plan: Plan) -> None:
        super().check(plan)
        try:
            _hiding(plan, max(self.shares))
        except InputError as error:
            raise InputError(f"analyses.hidden_shares: {error}") from None

    def run(self, study: ComparedStudy) -> Tables:
        labels = [label for label in self.models or study.results if label in study.results.keys() - {"km"}]
        own = study.plan.config.hide_outcomes
        tables = []
        for share in sorted({own, *self.shares}) if labels else ():
            plan = _hiding(study.plan, share)
            results = {label: study.results[label] for label in labels} if share == own else _run(study, plan, labels)
            tables.append(Comparison(plan, results).summary().assign(hidden_share=share))
        return {HIDDEN_SHARES: pd.concat(tables, ignore_index=True)} if tables else {}

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        students, levels, shares = map(result.table, (SELF_TRAINING, CASCADE, HIDDEN_SHARES))
        blocks: list[Block] = [] if shares is None else [_by_share(shares, result.lead_metric)]
        if students is not None and students["unlabeled"].any():
            blocks.append(_students(students[students["fold"] >= 0]))
        if levels is not None:
            depths = levels[levels["fold"] >= 0].groupby(["model", "repeat", "fold"])["kept"].sum().groupby("model")
            each = [f"{model} {own.mean():.1f} ({own.min()} to {own.max()})" for model, own in depths]
            blocks.append(f"Levels that a cascade grew, on average over the splits: {'; '.join(each)}.")
        title = "Deep forests" if len(blocks) == 1 and levels is not None else "Unlabeled subjects"
        return Section(title, blocks) if blocks else None


def _hiding(plan: Plan, share: float) -> Plan:
    return make_plan(plan.config.model_copy(update={"hide_outcomes": share}), plan.cohort)


def _run(study: ComparedStudy, plan: Plan, labels: list[str]) -> dict[str, list[TaskResult]]:
    """Searches run again too: settings that were tuned on more outcomes would carry those over."""
    candidates = {candidate.label: candidate for candidate in plan.candidates}
    return study.run_again({label: candidates[label] for label in labels}, plan, f"tasks/hidden-{plan.fingerprint}")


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
    figure, panels = new_axes(2, 2.8)
    margins = []
    for axes, metric in zip(panels, ("c_index", lead_metric), strict=True):
        scores = table[table["metric"] == metric]
        label = METRICS[metric].label
        for (model, own), marker in zip(scores.groupby("model", sort=False), itertools.cycle(_MARKERS)):
            axes.plot(own["hidden_share"], own["mean"], marker=marker, markersize=4, label=model)
        axes.set(xlabel="Training outcomes hidden", ylabel=f"{label} ({which_is_better(metric)})")
        axes.set_xticks(table["hidden_share"].unique())
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        margins.append(f"{(scores['high'] - scores['mean']).median():.2g} for {label}")
        add_legend(axes)
    caption = (
        "Mean held-out scores, on the same test rows throughout. At each share every model has the same labelled "
        "rows, and self-trained models also have the hidden rows' columns. A typical 95% interval is plus or minus "
        f"{' and '.join(margins)}; tables/hidden_shares.csv has each."
    )
    return picture(figure, caption)
