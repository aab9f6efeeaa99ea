"""Held-out permutation importance of any model, under the user's column names."""

from typing import Any

import numpy as np
import pandas as pd

from survtrack.core.outcome import as_outcome
from survtrack.explain.columns import Units, final_step, units_to_vary
from survtrack.metrics.permutation import risk_changes, shuffled_falls
from survtrack.models.base import SurvivalModel

MOST_SHUFFLED = 2_000
_SHORTLIST = 200


def permutation_importance(model: SurvivalModel, X: Any, y: Any, shuffles: int = 10, seed: int = 0) -> pd.DataFrame:
    """The fall in Harrell's C: a row for each column that the model uses, and a column for each shuffle.

    `X` and `y` should be rows that the model was not fitted on. Of over 200 columns, only the 200 that move the
    risk most get a row.
    """
    step, features = final_step(model, X)
    features = step.narrowed(features)
    units = units_to_vary(step, features, MOST_SHUFFLED)
    if len(units.names) > _SHORTLIST:
        changes = risk_changes(step.predict, features, units.unit, seed)
        leading = np.argsort(-changes, kind="stable")[: min(_SHORTLIST, np.count_nonzero(changes))]
        units = Units.of(units.names[units.unit], np.isin(units.unit, leading))
    falls = shuffled_falls(step.risk_when_changed(features), features, as_outcome(y), units.unit, shuffles, seed)
    return pd.DataFrame(falls, pd.Index(units.names, name="feature"), pd.Index(np.arange(shuffles), name="shuffle"))
