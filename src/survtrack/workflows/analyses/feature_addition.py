"""Nested recursive feature addition: would fewer columns do?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.base import clone

from survtrack.cohort.cohort import Cohort
from survtrack.compose.pipeline import Pipeline
from survtrack.core.arrays import Integers
from survtrack.core.settings import Several
from survtrack.core.splits import Split, inner_splits
from survtrack.explain.addition import Ranking, ranked_columns, scores_by_size, subset_sizes
from survtrack.explain.columns import final_step
from survtrack.explain.importances import bagged_forest, training_set
from survtrack.study.design.plan import Plan
from survtrack.workflows.analysis import Finished
from survtrack.workflows.explained_models import ModelOptions
from survtrack.workflows.explained_models import check as check


class Options(ModelOptions):
    """Only a forest has the `out_of_bag` ranking."""

    rankings: Several[Ranking] = Field(["out_of_bag", "permutation", "shap"], min_length=1)


def run(finished: Finished, options: Options) -> dict[str, pd.DataFrame]:
    tables = [
        table.assign(model=label, repeat=split.repeat, fold=split.fold)
        for label in options.labels(finished)
        for split, model in finished.fold_models(label)
        for table in _nested(finished.plan, split, model, options.rankings)
    ]
    columns = ["model", "repeat", "fold", "ranking", "columns", "inner_c", "test_c", "is_chosen"]
    return {"feature_addition": pd.concat(tables, ignore_index=True)[columns]} if tables else {}


def _nested(plan: Plan, split: Split, model: Pipeline, rankings: list[Ranking]) -> Iterator[pd.DataFrame]:
    """Each inner fold prepares, selects and ranks afresh, and those folds alone choose the number of columns."""
    cohort, train, seed = plan.cohort, split.train, plan.config.seed
    step, data = training_set(model, cohort, train)
    if step.marginal_ is not None:
        return
    sizes = subset_sizes(len(set(data.features.sources)))
    inner = []
    for part in inner_splits(data.outcome, data.groups, plan.config.inner_folds, seed):
        rows, groups = train[part.train], data[part.train].groups
        inner.append(
            (clone(model).fit(cohort.features.iloc[rows], cohort.outcome[rows], groups), rows, train[part.test])
        )
    for ranking in rankings:
        if ranking == "out_of_bag" and not bagged_forest(step):
            continue
        inner_c = pd.DataFrame([_curve(cohort, *fit, ranking, sizes, seed) for fit in inner], columns=sizes).mean()
        chosen = inner_c.idxmax() if inner_c.notna().any() else sizes[-1]
        test_c = _curve(cohort, model, train, split.test, ranking, sizes, seed)
        scores = {"inner_c": inner_c.to_numpy(float), "test_c": test_c, "is_chosen": np.equal(sizes, chosen)}
        yield pd.DataFrame({"ranking": ranking, "columns": sizes, **scores})


def _curve(
    cohort: Cohort, model: Pipeline, train: Integers, test: Integers, ranking: Ranking, sizes: list[int], seed: int
) -> list[float]:
    step, data = training_set(model, cohort, train)
    held_out = final_step(model, cohort.features.iloc[test])[1]
    return scores_by_size(step, data, ranked_columns(step, data, ranking, seed), sizes, held_out, cohort.outcome[test])
