"""Held-out C against the forest-importance threshold. It describes; the search within each fold chooses."""

from typing import ClassVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from survtrack.analyses.base import Analysis, ComparedStudy
from survtrack.analyses.genes.signature.held_out import held_out_c
from survtrack.core.errors import InputError
from survtrack.core.tables import Tables, TableSpec
from survtrack.report.blocks import Block, Picture, Section
from survtrack.report.figures import COLOURS, GREY, SMALL, add_legend, new_figure, picture
from survtrack.selection.forest_importance import VIMP
from survtrack.study.design.candidates import Candidate
from survtrack.study.design.plan import Plan
from survtrack.study.results.reading import StudyResult
from survtrack.study.running.tasks import Task, fit_task

VIMP_THRESHOLD = TableSpec(
    "vimp_threshold", ["model", "repeat", "fold", "threshold", "kept", "c_index"], per_subject=False
)

_THRESHOLD = "vimp__threshold"


class VimpThreshold(Analysis):
    """Held-out C at each forest-importance threshold that a model such as `vimp+lasso` searches.

    It only describes: each split still chooses its threshold from its own training rows.
    """

    name: ClassVar[str] = "vimp_threshold"
    takes_causes: ClassVar[bool] = True

    def check(self, plan: Plan) -> None:
        if not _candidates(plan):
            raise InputError("analyses.vimp_threshold needs a model that searches a list of them, such as vimp+lasso.")

    def run(self, study: ComparedStudy) -> Tables:
        plan = study.plan
        cohort = study.plan.cohort
        rows = []
        candidates = [candidate for candidate in _candidates(plan) if candidate.label in study.results]
        # Split by split, so that the cache serves every candidate and threshold.
        for number, split in enumerate(plan.splits):
            for candidate in candidates:
                fitted = fit_task(plan, Task(candidate, split), study.results[candidate.label][number].search.params)
                data = cohort.training_set(fitted.prepare(cohort.features))
                training = data[split.train]
                held_out = data[split.test]
                for threshold in _thresholds(candidate):
                    model = clone(fitted).set_params(**{_THRESHOLD: threshold}).fit_prepared(training)
                    c_index = held_out_c(held_out.outcome, model.predict(held_out.features))
                    kept = int(data.features.is_candidate[model.kept_].sum())
                    rows.append((candidate.label, split.repeat, split.fold, threshold, kept, c_index))
        return {VIMP_THRESHOLD: pd.DataFrame(rows, columns=VIMP_THRESHOLD.columns)}

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        importances = result.table(VIMP)
        scores = result.table(VIMP_THRESHOLD)
        if importances is None:
            return None
        own = importances[(importances["model"] == importances["model"].iloc[0]) & (importances["repeat"] >= 0)]
        blocks: list[Block] = [_distribution(own)] if (own["importance"] > 0).any() else []
        blocks += [] if scores is None or scores.empty else [_by_threshold(scores)]
        return Section("Forest importance threshold", blocks) if blocks else None


def _thresholds(candidate: Candidate) -> list[float]:
    values = candidate.space.get(_THRESHOLD)
    return values if isinstance(values, list) else []


def _candidates(plan: Plan) -> list[Candidate]:
    return [candidate for candidate in plan.candidates if _thresholds(candidate)]


def _distribution(table: pd.DataFrame) -> Picture:
    positive = table[table["importance"] > 0]
    logs = [np.log10(own["importance"].clip(lower=1e-7)) for _, own in positive.groupby(["repeat", "fold"])][:20]
    figure = new_figure(2.9)
    axes = figure.add_subplot()
    axes.violinplot(logs, showmedians=True, widths=0.8)
    powers = np.arange(np.floor(min(map(min, logs))), max(map(max, logs)) + 1)
    axes.set_yticks(powers, [f"{10**power:g}" for power in powers])
    axes.set(xlabel="Split", ylabel="Fall in out-of-bag C", xticks=range(1, len(logs) + 1))
    axes.tick_params(labelsize=SMALL)
    share = 1 - len(positive) / len(table)
    return picture(figure, f"Importances above zero, on a log scale. The other {share:.0%} are zero or negative.")


def _by_threshold(scores: pd.DataFrame) -> Picture:
    figure = new_figure(2.9)
    axes = figure.add_subplot()
    kept = scores.groupby("threshold")["kept"].mean()
    for number, (model, own) in enumerate(scores.groupby("model", sort=False)):
        c_index = own.groupby("threshold")["c_index"].agg(["mean", "std"]).reindex(kept.index)
        places = np.arange(len(kept)) + 0.05 * (number - scores["model"].nunique() // 2)
        colour = COLOURS[number % len(COLOURS)]
        axes.errorbar(places, c_index["mean"], c_index["std"], fmt="o-", color=colour, elinewidth=0.7, label=model)
    axes.axhline(0.5, color=GREY, linestyle=":")
    axes.set_xticks(
        range(len(kept)), [f"{threshold:g}\n({count:,.0f})" for threshold, count in kept.items()], fontsize=SMALL
    )
    axes.set(xlabel="Importance threshold (genes that pass it)", ylabel="Held-out Harrell C")
    add_legend(axes)
    caption = (
        "Means and standard deviations over the splits. This only describes: each split chose its own threshold "
        "from its training rows, and choosing one from this plot would flatter it."
    )
    return picture(figure, caption)
