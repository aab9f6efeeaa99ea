"""Recursive feature addition: how a model scores on the top one, two, three ... columns of a ranking."""

import contextlib
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from sklearn.base import clone

from survtrack.core.errors import UndefinedScoreError
from survtrack.core.outcome import Outcome
from survtrack.core.splits import inner_splits
from survtrack.core.training import Features, TrainingSet
from survtrack.explain.permutation import permutation_importance
from survtrack.explain.shapley import shap_values, some_rows
from survtrack.models.base import SurvivalModel

Ranking = Literal["out_of_bag", "permutation", "shap"]

_EVERY_SIZE_TO = 10
_SIZES_BEYOND = 6
_RANKING_FOLDS = 3
_SHUFFLES = 5
_SHAP_ROWS = 60


def subset_sizes(n_columns: int) -> list[int]:
    first = min(n_columns, _EVERY_SIZE_TO)
    return sorted(
        {*range(1, first + 1), *np.geomspace(first, n_columns, _SIZES_BEYOND + 1).round().astype(int).tolist()}
    )


def ranked_columns(step: SurvivalModel, data: TrainingSet, ranking: Ranking, seed: int) -> pd.Index:
    """The user's columns, most important first, from the rows that `step` was fitted on and no others."""
    found = [pd.Series(0.0, pd.unique(data.features.sources))]
    if ranking == "shap":
        explained = data.features[some_rows(len(data), _SHAP_ROWS, seed)]
        found.append(shap_values(step, explained, explained, seed=seed).importance)
    elif ranking == "permutation":
        for split in inner_splits(data.outcome, data.groups, _RANKING_FOLDS, seed):
            part = clone(step).fit_prepared(data[split.train])
            held_out = data[split.test]
            with contextlib.suppress(UndefinedScoreError):
                found.append(
                    permutation_importance(part, held_out.features, held_out.outcome, _SHUFFLES, seed).mean(axis=1)
                )
    elif forest := step.bagged():
        shuffled = forest.oob_importance(data, pooled=True)
        found.append(pd.Series(shuffled.raw, shuffled.names))
    total = pd.concat(found, axis=1).sum(axis=1).loc[found[0].index]
    return total.sort_values(ascending=False, kind="stable").index


def scores_by_size(
    step: SurvivalModel, data: TrainingSet, order: pd.Index, sizes: Sequence[int], features: Features, y: Outcome
) -> list[float]:
    """Harrell's C on `features` and `y` of the model fitted again on the top columns; NaN if it is undefined."""
    scores = []
    for size in sizes:
        kept = np.isin(data.features.sources, order[:size])
        try:
            scores.append(clone(step).fit_prepared(data.select(kept)).score(features.select(kept), y))
        except UndefinedScoreError:
            scores.append(np.nan)
    return scores
