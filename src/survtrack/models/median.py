"""The time at which each subject's survival curve reaches one half."""

from collections.abc import Callable

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.training import Features

_PARTS = 32
# 32^8 parts of the follow-up leave an error of about 1e-12 of it.
_ROUNDS = 8
_ROWS_AT_ONCE = 32
_HALF = 0.5 + 1e-12


def median_times(survival: Callable[[Features, Floats], Floats], features: Features, follow_up: float) -> Floats:
    """The first time at which S(t) <= 1/2, or infinity where that is after `follow_up`."""
    ends = survival(features, np.array([0.0, follow_up]))
    medians = np.where(ends[:, 0] <= _HALF, 0.0, np.inf)
    crossing = np.flatnonzero((ends[:, 0] > _HALF) & (ends[:, 1] <= _HALF))
    for start in range(0, len(crossing), _ROWS_AT_ONCE):
        rows = crossing[start : start + _ROWS_AT_ONCE]
        medians[rows] = _crossings(survival, features[rows], follow_up)
    # The search ends just past a step, and the step's own time is the answer.
    return np.round(medians, 10 - int(np.ceil(np.log10(follow_up or 1.0))))


def _crossings(survival: Callable[[Features, Floats], Floats], features: Features, follow_up: float) -> Floats:
    """Each round narrows every subject's bracket to one of its parts."""
    subjects = np.arange(len(features))
    low = np.zeros(len(features))
    width = follow_up
    for _ in range(_ROUNDS):
        width /= _PARTS
        inner = low[:, None] + width * np.arange(1, _PARTS)
        times, places = np.unique(inner, return_inverse=True)
        own = survival(features, times)[subjects[:, None], places.reshape(inner.shape)]
        low += width * (own > _HALF).sum(axis=1)
    return low + width
