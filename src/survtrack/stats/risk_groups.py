"""Low- and high-risk subjects, side by side."""

import numpy as np
import pandas as pd

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.stats.group_curves import group_curves
from survtrack.stats.log_rank import log_rank_p

GROUPS = ["Low risk", "High risk"]


def two_groups(y: Outcome, is_high: np.ndarray, end: float, weights: Floats | None = None) -> pd.DataFrame:
    """Curves of the low- and high-risk subjects, with `log_rank_p` on every row if there are no weights."""
    groups = pd.Categorical.from_codes(is_high.astype(int), GROUPS)
    p = log_rank_p(y, groups) if weights is None else np.nan
    return group_curves(y, groups, end, weights).assign(log_rank_p=p)
