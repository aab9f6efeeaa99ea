"""What each block of omics adds to the clinical columns, on held-out subjects."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt
from sklearn.base import clone

from survtrack.analyses.base import ComparedStudy, ModelAnalysis
from survtrack.analyses.importance.pooled import BLOCK_IMPORTANCES, pooled_importances, pooled_picture
from survtrack.core.blocks import CLINICAL, UNNAMED
from survtrack.core.errors import InputError
from survtrack.core.splits import group_codes
from survtrack.core.tables import Tables, TableSpec
from survtrack.metrics.estimates import MeanScore
from survtrack.metrics.scorer import METRICS
from survtrack.report.blocks import Block, Picture, Section, Table
from survtrack.report.figures import COLOURS, GREY, new_axes, picture
from survtrack.report.importances import height_for, label_rows
from survtrack.report.wording import interval, number, p_value, which_is_better
from survtrack.stats.paired import holm
from survtrack.study.design.candidates import Candidate
from survtrack.study.design.plan import Plan
from survtrack.study.results.comparison import scored_rows
from survtrack.study.results.reading import StudyResult
from survtrack.study.running.tasks import TaskResult

BLOCK_GAINS = TableSpec(
    "block_gains",
    ["model", "block", "columns", "subjects", "metric", "without", "difference", "low", "high", "p", "holm_p"],
    per_subject=False,
)
# No block can have this name.
EVERY_BLOCK = "all blocks"

_ROWS_FOR_SHAP = 100


class OmicsBlocks(ModelAnalysis):
    """What each block of omics adds to the clinical columns, with paired intervals on held-out subjects.

    By default it is of `auto` if the study has it, and otherwise of the best model that sees every column. It runs
    unasked where the blocks are named.
    """

    name: ClassVar[str] = "blocks"
    takes_weights: ClassVar[bool] = True
    takes_causes: ClassVar[bool] = True
    takes_illness_death: ClassVar[bool] = True

    shuffles: PositiveInt = Field(10, description="how many times each block is shuffled in each split")

    @classmethod
    def is_default(cls, plan: Plan) -> bool:
        return bool(plan.cohort.blocks and _seeing_all(plan))

    def check(self, plan: Plan) -> None:
        super().check(plan)
        if not plan.cohort.omics:
            raise InputError("analyses.blocks needs omics. Give them with --omics.")
        suitable = _seeing_all(plan)
        if not suitable or not set(self.models) <= suitable.keys():
            raise InputError("analyses.blocks needs models that see the clinical columns and the omics, such as auto.")

    def labels(self, study: ComparedStudy) -> list[str]:
        finished = [label for label in _seeing_all(study.plan) if label in study.results]
        if self.models or "auto" in finished:
            return [label for label in self.models or ["auto"] if label in finished]
        lead = METRICS[study.plan.lead_metric]
        scores = {label: [result.scores.values[lead.name] for result in study.results[label]] for label in finished}
        return (lead.sign * pd.DataFrame(scores).mean()).nlargest(1).index.tolist()

    def run(self, study: ComparedStudy) -> Tables:
        gains = []
        importances = []
        for label in self.labels(study):
            gains.append(_gains(study, label))
            # A shuffle within the test rows knows nothing of sampling weights.
            if study.plan.cohort.weights is None:
                fits = list(study.fold_models(label))
                pooled = pooled_importances(study.plan, fits, self.shuffles, _ROWS_FOR_SHAP)
                importances.append(pooled.assign(model=label))
        tables = {BLOCK_GAINS: gains, BLOCK_IMPORTANCES: importances}
        return {spec: pd.concat(parts, ignore_index=True) for spec, parts in tables.items() if parts}

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        gains = result.table(BLOCK_GAINS)
        if gains is None:
            return None
        importances = result.table(BLOCK_IMPORTANCES)
        parts: list[Block] = []
        for model, own in gains.groupby("model", sort=False):
            parts += [_finding(result, model, own), _picture(result, model, own), _table(result, model, own)]
            if importances is not None and (importances["model"] == model).any():
                parts.append(pooled_picture(model, importances[importances["model"] == model]))
        return Section("What each block adds", parts)


def _seeing_all(plan: Plan) -> dict[str, Candidate]:
    return {own.label: own for own in plan.candidates if own.name != "km" and own.pipeline.preparer.columns == "all"}


def _gains(study: ComparedStudy, label: str) -> pd.DataFrame:
    """The same model, with the same search, on the clinical columns with and without each block."""
    plan = study.plan
    cohort = plan.cohort
    blocks = cohort.blocks or {UNNAMED: cohort.omics}
    if len(blocks) == 1:
        results = _run(study, label, []) | dict.fromkeys(blocks, study.results[label])
    else:
        results = _run(study, label, list(blocks)) | {EVERY_BLOCK: study.results[label]}
        blocks = blocks | {EVERY_BLOCK: cohort.omics}
    scored = {block: scored_rows(plan, {label: own})[label] for block, own in results.items()}
    groups = group_codes(len(cohort), cohort.groups)
    has_block = {block: cohort.features[list(own)].notna().to_numpy().any(axis=1) for block, own in blocks.items()}
    rows = []
    for metric in dict.fromkeys(["c_index", plan.lead_metric]):
        without = MeanScore.of(METRICS[metric], scored[CLINICAL], groups)
        for block, columns in blocks.items():
            gain = (MeanScore.of(METRICS[metric], scored[block], groups) - without).estimate
            described = label, block, len(columns), int(has_block[block].sum()), metric
            rows.append((*described, without.estimate.mean, gain.mean, gain.low, gain.high, gain.p))
    table = pd.DataFrame(rows, columns=BLOCK_GAINS.columns[:-1])
    return table.assign(holm_p=table.groupby("metric")["p"].transform(lambda p: holm(p.to_numpy(float))))


def _run(study: ComparedStudy, label: str, blocks: list[str]) -> dict[str, list[TaskResult]]:
    """Results in each split on the clinical columns alone, and on those with each of the `blocks`."""
    candidate = _seeing_all(study.plan)[label]
    narrowed = {}
    for block in [CLINICAL, *blocks]:
        columns = CLINICAL if block == CLINICAL else (CLINICAL, block)
        narrowed[block] = replace(candidate, pipeline=clone(candidate.pipeline).set_params(preparer__columns=columns))
    return study.run_again(narrowed, study.plan, "tasks/blocks")


def _baseline(result: StudyResult) -> str:
    cohort = result.manifest.cohort
    return "the clinical columns" if cohort.features > cohort.omics_features else "no covariates"


def _finding(result: StudyResult, model: str, gains: pd.DataFrame) -> str:
    """By the lead score, and with Holm's adjustment, since among several blocks one may look good by chance."""
    lead = gains[gains["metric"] == result.lead_metric]
    is_clear = lead["holm_p"] < 0.05
    direction = np.sign(METRICS[result.lead_metric].sign * lead["difference"])
    better, worse = (", ".join(lead["block"][is_clear & (direction == sign)]) for sign in (1, -1))
    score = result.events.label(result.lead_metric)
    against = f"Against {model} on {_baseline(result)}, by {score} and allowing for the number compared,"
    finding = f"{against} these are clearly better: {better}." if better else f"{against} no block is clearly better."
    return finding + (f" These are clearly worse: {worse}." if worse else "")


def _heading(result: StudyResult, metric: str) -> str:
    return f"Change in {result.events.label(metric)} ({which_is_better(metric)})"


def _picture(result: StudyResult, model: str, gains: pd.DataFrame) -> Picture:
    by_metric = gains.groupby("metric", sort=False)
    figure, panels = new_axes(len(by_metric), height_for(gains["block"].nunique()))
    for axes, (metric, own) in zip(panels, by_metric, strict=True):
        places = np.arange(len(own))
        axes.hlines(places, own["low"], own["high"], color=COLOURS[0])
        axes.plot(own["difference"], places, "o", color=COLOURS[0], markersize=4)
        axes.axvline(0, linestyle=":", color=GREY, linewidth=0.8)
        axes.set_xlabel(_heading(result, metric))
        label_rows(axes, own["block"].tolist())
    caption = (
        f"{model}: what each block adds to {_baseline(result)}, with paired 95% intervals. Unlike the p-values, these "
        "do not allow for the number of blocks, so one may clear zero by chance."
    )
    return picture(figure, caption)


def _table(result: StudyResult, model: str, gains: pd.DataFrame) -> Table:
    blocks = gains.drop_duplicates("block")
    shown = {"Block": blocks["block"].tolist()}
    shown |= {name.title(): blocks[name].map("{:,}".format).tolist() for name in ("columns", "subjects")}
    starts = []
    for metric, own in gains.groupby("metric", sort=False):
        shown[_heading(result, metric)] = [
            f"{number(row.difference)}\n{interval(row.low, row.high)}; Holm p {p_value(row.holm_p)}"
            for row in own.itertuples()
        ]
        starts.append(f"{result.events.label(metric)} {number(own['without'].iloc[0])}")
    caption = (
        f"{model} with each block, less {model} on {_baseline(result)} ({', '.join(starts)}). Every held-out subject "
        "is scored, those who lack the block too. P-values have Holm's adjustment over the rows."
    )
    if ((gains["low"] == 0) & (gains["high"] == 0)).any():
        caption += (
            " A change of exactly 0 means that the block altered no prediction, and not that it was shown useless."
        )
    return Table(caption, pd.DataFrame(shown))
