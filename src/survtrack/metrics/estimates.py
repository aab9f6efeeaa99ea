"""A score over several sets of test rows, with its uncertainty from the subjects."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.errors import UndefinedScoreError
from survtrack.metrics.metric import Metric
from survtrack.metrics.predictions import Predictions
from survtrack.metrics.truth import Truth
from survtrack.stats.paired import TRAINING_ALLOWANCE, WIDEST_ALLOWANCE, Estimate, from_subjects

_MANY_GROUPS = 50


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """Some rows, what one fitted model predicted for them, and the truth that they are scored against."""

    truth: Truth
    rows: Integers
    predicted: Predictions
    # Its part in a mean over splits, relative to the others'.
    weight: float = 1.0
    is_plain_regression: bool = False


@dataclass(frozen=True, eq=False)
class MeanScore:
    """`by_split` is NaN where the score has no value. `influence` is summed within each group that counts."""

    by_split: Floats
    influence: Floats
    weights: Floats
    is_plain_regression: bool = False
    # The factor on the subjects' error, for the variation from training.
    allowance: float = TRAINING_ALLOWANCE

    @classmethod
    def of(cls, metric: Metric, splits: Sequence[ScoredRows], groups: Integers) -> Self:
        """`groups` has a code for each of the cohort's rows. A subject that is tested again is still one subject."""
        values = np.full(len(splits), np.nan)
        influence = np.zeros(len(groups))
        weights = np.array([split.weight for split in splits])
        for number, split in enumerate(splits):
            with contextlib.suppress(UndefinedScoreError):
                if len(split.rows):
                    measured = split.truth.measure(metric, split.rows, split.predicted)
                    values[number] = measured.value
                    influence += split.weight * measured.influence()
        scored = np.flatnonzero(~np.isnan(values)).tolist()
        for number in scored:
            # Within its split a group's parts may cancel, as when each centre is a fold.
            split = splits[number]
            departure = values[number] - np.average(values[scored], weights=weights[scored])
            influence[split.rows] += split.weight * split.truth.shares(split.rows) * departure
        is_tested = np.zeros(groups.max() + 1, bool)
        for split in splits:
            is_tested[groups[split.rows]] = True
        by_group = np.bincount(groups, influence) / (weights[scored].sum() or 1.0)
        is_plain = all(split.is_plain_regression for split in splits)
        return cls(values, _with_the_untested(by_group, is_tested), weights, is_plain)

    @property
    def values(self) -> Floats:
        return self.by_split[~np.isnan(self.by_split)]

    @property
    def estimate(self) -> Estimate:
        return from_subjects(self.values, self.influence, self.weights[~np.isnan(self.by_split)], self.allowance)

    def allowance_against(self, other: Self) -> float:
        return TRAINING_ALLOWANCE if self.is_plain_regression and other.is_plain_regression else WIDEST_ALLOWANCE

    def __sub__(self, other: Self) -> Self:
        """The paired difference between two models on the same splits."""
        by_split = self.by_split - other.by_split
        influence = self.influence - other.influence
        return type(self)(by_split, influence, self.weights, allowance=self.allowance_against(other))


def _with_the_untested(by_group: Floats, is_tested: np.ndarray) -> Floats:
    """Those move the censoring weights alone. Beside few tested groups, they would pass for degrees of freedom."""
    return by_group if is_tested.sum() >= _MANY_GROUPS else by_group[is_tested]
