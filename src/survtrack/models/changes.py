"""Predicting again for subjects of whom only a few columns have changed, as permutation importance does."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.training import OUTLIER_BOUND, Features

# Given some columns: a function of stacked copies of the subjects that differ from them only there.
WhenChanged = Callable[[Integers], Callable[[Features], Floats]]


class FollowsChanges(Protocol):
    def survival_when_changed(self, features: Features, times: Floats) -> WhenChanged:
        """As `survival`, but it does again only the work that the changed columns bear on."""


def for_each_copy(values: Floats, copies: Features) -> Floats:
    return np.resize(values, (len(copies), *values.shape[1:]))


def bounded_change(features: Features, copies: Features, columns: Integers) -> Floats:
    """How far the copies' bounded values are from the subjects' own, in those columns."""
    before, after = (np.clip(own.values[:, columns], -OUTLIER_BOUND, OUTLIER_BOUND) for own in (features, copies))
    return after - for_each_copy(before, copies)
