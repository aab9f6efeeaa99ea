"""The columns that a network reads. A graph of neighbours in thousands of noisy columns would carry nothing."""

from typing import Literal

import numpy as np

from survtrack.core.arrays import Integers
from survtrack.core.cache import cached, fingerprint
from survtrack.core.training import TrainingSet
from survtrack.stats.screens.adaptive import adaptive_screen
from survtrack.stats.screens.score_test import forward_screen
from survtrack.stats.screens.sieve import Sieve

Screen = Literal["auto", "forward", "none"]


def screened_columns(data: TrainingSet, screen: Screen, most: int) -> Integers:
    """With omics, the clinical columns are in the null model and all pass; without, every column is tested."""
    tested = data.features.is_candidate
    y = data.outcome
    if screen == "none" or not tested.any():
        return np.arange(len(tested))

    def choose() -> Integers:
        values = data.features.bounded()
        method = adaptive_screen if screen == "auto" else forward_screen
        sieve = Sieve(y, data.weights, "hazards")
        chosen = method(sieve, values[:, ~tested], values.compress(tested, 1), most, data.groups)
        return np.union1d(np.flatnonzero(tested)[chosen], np.flatnonzero(~tested))

    rows = (data.features.values, tested, y, data.weights, data.groups)
    return cached("screen-" + fingerprint(*rows, screen, most), choose)
