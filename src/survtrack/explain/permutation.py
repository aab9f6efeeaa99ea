"""Held-out permutation importance of any model, under the user's column names."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from survtrack.core.arrays import Floats, Integers
from survtrack.core.outcome import as_outcome
from survtrack.core.training import Features
from survtrack.explain.columns import Units, final_step, units_to_vary
from survtrack.metrics.permutation import Risk, risk_changes, shuffled_falls
from survtrack.models.base import SurvivalModel
from survtrack.models.forest.forests import RandomSurvivalForest

MOST_SHUFFLED, _SHORTLIST = 2_000, 200


def permutation_importance(model: SurvivalModel, X: Any, y: Any, shuffles: int = 10, seed: int = 0) -> pd.DataFrame:
    """The fall in Harrell's C: a row for each column that the model uses, and a column for each shuffle.

    `X` and `y` should be rows that the model was not fitted on. Of over 200 columns, only the 200 that move the
    risk most get a row.
    """
    step, features = final_step(model, X)
    units = units_to_vary(step, features, MOST_SHUFFLED)
    if len(units.names) > _SHORTLIST:
        changes = risk_changes(step.predict, features, units.unit, seed)
        leading = np.argsort(-changes, kind="stable")[: min(_SHORTLIST, np.count_nonzero(changes))]
        units = Units.of(units.names[units.unit], np.isin(units.unit, leading))
    falls = shuffled_falls(_risk_for(step, features), features, as_outcome(y), units.unit, shuffles, seed)
    return pd.DataFrame(falls, pd.Index(units.names, name="feature"), pd.Index(np.arange(shuffles), name="shuffle"))


def _risk_for(step: SurvivalModel, features: Features) -> Callable[[Integers], Risk]:
    """Among many columns, few of a forest's trees split on any one, and only those are walked again."""
    if not isinstance(step, RandomSurvivalForest) or step.marginal_ is not None:
        return lambda _: step.predict
    trees = step.trees_
    whole = trees.summed_risk(features.values)

    def of_columns(columns: Integers) -> Risk:
        reading = trees.splitting_on(columns)
        others = whole - reading.summed_risk(features.values)

        def risk(copies: Features) -> Floats:
            return np.resize(others, len(copies)) + reading.summed_risk(copies.values)

        return risk

    return of_columns
