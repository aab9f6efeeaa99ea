"""What drives a model: its importances, how they agree, SHAP values, and correlated columns."""

import itertools
import math
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from survtrack.analyses.base import ComparedStudy, ModelAnalysis
from survtrack.analyses.importance.explanations.section import explanation_section
from survtrack.analyses.importance.explanations.shap_tables import Fits, cluster_tables, held_out_shap, with_levels
from survtrack.analyses.importance.explanations.tables import (
    ALL,
    IMPORTANCE_SHUFFLES,
    IMPORTANCES,
    RANK_OVERLAP,
    SHAP_OVER_TIME,
    SHAP_VALUES,
)
from survtrack.analyses.importance.permutation_importance import held_out_falls
from survtrack.analyses.importance.pooled import BLOCK_IMPORTANCES, pooled_importances
from survtrack.core.blocks import UNNAMED
from survtrack.core.tables import Tables
from survtrack.explain.clusters import CUT
from survtrack.explain.columns import whole_block
from survtrack.explain.importances import forest_importances, training_set
from survtrack.explain.overlap import rank_biased_overlap
from survtrack.report.blocks import Section
from survtrack.study.design.plan import Plan
from survtrack.study.results.reading import StudyResult

_COMPARED = ("out_of_bag", "permutation", "shap")
_MOST_KEPT = 100
_DEEPEST = 50


class Explanations(ModelAnalysis):
    """What drives a model on held-out subjects: importances and their agreement, SHAP, and correlated columns.

    By default it is of the chosen model.
    """

    name: ClassVar[str] = "explanations"
    takes_causes: ClassVar[bool] = True
    takes_illness_death: ClassVar[bool] = True

    shuffles: PositiveInt = Field(10, description="how many times each column is shuffled in each split")
    rows: PositiveInt = Field(200, description="how many held-out subjects get SHAP values")
    cut: float = Field(
        CUT, gt=0, lt=1, description="columns form a cluster where 1 less their absolute correlation is at most this"
    )
    persistence: float = Field(
        0.9, gt=0, lt=1, description="for rank-biased overlap; the smaller it is, the more the top ranks count"
    )

    def run(self, study: ComparedStudy) -> Tables:
        found = [explain(study.plan, name, list(study.fold_models(name)), self) for name in self.labels(study)]
        names = dict.fromkeys(name for tables in found for name in tables)
        return {
            name: pd.concat([tables[name] for tables in found if name in tables], ignore_index=True) for name in names
        }

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        tables = {spec: table for spec in ALL if (table := result.table(spec)) is not None}
        return explanation_section(tables, result.time_unit, result.events) if IMPORTANCES in tables else None


def explain(plan: Plan, label: str, fits: Fits, options: Explanations) -> Tables:
    """Each held-out row is explained by the model of its own fold. SHAP uses the first repeat."""
    first = [(split, model) for split, model in fits if split.repeat == fits[0][0].repeat]
    shares, over_time = held_out_shap(plan, first, options.rows)
    if shares.columns.empty:
        return {}
    falls = held_out_falls(plan, label, fits, options.shuffles)
    importances = pd.concat(
        [
            _forests_own(plan, fits),
            falls.groupby("feature")["importance"].mean().rename("permutation"),
            shares.abs().mean().rename("shap"),
        ],
        axis=1,
    ).rename_axis("feature")
    top = importances["shap"].nlargest(_MOST_KEPT).index.intersection(shares.columns)
    tables = {
        IMPORTANCES: importances.melt(var_name="method", value_name="importance", ignore_index=False)
        .dropna()
        .reset_index(),
        IMPORTANCE_SHUFFLES: falls.drop(columns="model"),
        RANK_OVERLAP: _overlaps(importances, list(plan.cohort.blocks or [UNNAMED]), options.persistence),
        SHAP_VALUES: with_levels(plan, shares[top]),
        SHAP_OVER_TIME: over_time[over_time["feature"].isin(top)],
    } | cluster_tables(plan, *first[0], top, math.ceil(options.rows / 2), options.cut)
    if plan.cohort.blocks:
        tables[BLOCK_IMPORTANCES] = pooled_importances(plan, first, options.shuffles, options.rows)
    return {name: table.assign(model=label)[["model", *table]] for name, table in tables.items() if len(table)}


def _forests_own(plan: Plan, fits: Fits) -> pd.DataFrame:
    opened = (training_set(model, plan.cohort, split.train) for split, model in fits)
    found = [forest_importances(forest, data) for step, data in opened if (forest := step.bagged())]
    return pd.concat(found).groupby(level=0).sum() / len(fits) if found else pd.DataFrame()


def _overlaps(importances: pd.DataFrame, blocks: list[str], persistence: float) -> pd.DataFrame:
    """A measure that took a block as one has no ranking of its columns to compare."""
    is_whole = importances.index.isin(map(whole_block, blocks))
    pooled = importances.columns[importances[is_whole].notna().any()]
    orders = {
        method: importances.loc[~is_whole, method].fillna(0.0).nlargest(_DEEPEST).index.tolist()
        for method in _COMPARED
        if method in importances and method not in pooled and importances[method].notna().any()
    }
    tables = []
    for first, second in itertools.combinations(orders, 2):
        mean, extrapolated = (rank_biased_overlap(orders[first], orders[second], p) for p in (1, persistence))
        columns = {"depth": np.arange(len(mean)) + 1, "overlap": mean, "extrapolated": extrapolated}
        tables.append(pd.DataFrame({"first": first, "second": second, **columns, "persistence": persistence}))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
