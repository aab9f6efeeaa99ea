"""Observed and predicted survival of the subjects on each side of a frozen model's cut-off."""

import numpy as np
import pandas as pd

from survtrack.compose.pipeline import Pipeline
from survtrack.core.arrays import Flags, Floats, Integers
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome
from survtrack.core.privacy import FEWEST_SUBJECTS, is_few
from survtrack.core.training import Features
from survtrack.stats.group_curves import group_curves
from survtrack.stats.risk_groups import GROUPS, two_groups


def risk_group_curves(
    model: Pipeline,
    features: Features,
    y: Outcome,
    is_high: Flags,
    horizon: float,
    subjects: Integers,
    weights: Floats | None,
) -> pd.DataFrame:
    """A curve of a few subjects would show when each had the event, so then there is one curve for all."""
    if is_few(subjects):
        raise InputError(f"A validation needs {FEWEST_SUBJECTS} subjects or more. For fewer, use `survtrack predict`.")
    if is_few(subjects[is_high]) or is_few(subjects[~is_high]):
        names = np.full(len(y), "All subjects")
        curves = group_curves(y, names, horizon, weights).assign(log_rank_p=np.nan)
    else:
        names = np.array(GROUPS)[is_high.astype(int)]
        curves = two_groups(y, is_high, horizon, weights)
    for name, own in curves.groupby("group"):
        is_member = names == name
        fitted = model.spared(features[is_member], own["time"].to_numpy())
        curves.loc[own.index, "fitted"] = np.average(fitted, 0, None if weights is None else weights[is_member])
    return curves
