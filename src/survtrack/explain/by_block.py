"""Importances of whole blocks. Correlated genes cover for each other, so a sum over columns would mislead."""

import contextlib
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from survtrack.core.errors import UndefinedScoreError
from survtrack.core.outcome import Outcome
from survtrack.explain.columns import Units
from survtrack.explain.shapley import opened, some_rows, walked
from survtrack.metrics.permutation import shuffled_falls
from survtrack.models.base import SurvivalModel


def block_importances(
    model: SurvivalModel, X: Any, y: Outcome, background: Any, shuffles: int, most_rows: int, seed: int
) -> pd.DataFrame:
    """A row for the clinical columns and for each block that the model uses, from rows that it was not fitted on.

    `permutation` is the fall in Harrell's C when a block moves whole from subject to subject. `shap` is the mean size
    of the block's share in the risk, over up to `most_rows` subjects.
    """
    step, features, known = opened(model, X, background, seed)
    units = Units.of(features.block_labels, step.used_columns(features.names))
    falls = np.full(len(units.names), np.nan)
    with contextlib.suppress(UndefinedScoreError):
        falls = shuffled_falls(step.risk_when_changed(features), features, y, units.unit, shuffles, seed).mean(axis=1)
    explained = features[some_rows(len(features), most_rows, seed)]
    if exact := step.exact_shap(explained, known, None):
        sizes = np.abs(units.pooled(exact.values[:, :, 0], axis=1)).mean(axis=0)
    else:
        draw_order = partial(np.random.default_rng(seed).permutation, len(units.names))
        sizes = walked(step, explained, known, units, draw_order, None).importance.to_numpy()
    return pd.DataFrame({"permutation": falls, "shap": sizes}, pd.Index(units.names, name="block"))
