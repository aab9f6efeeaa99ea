"""What a model is fitted on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from survtrack.core.arrays import Array, Flags, Floats, Integers
from survtrack.core.cache import fingerprint
from survtrack.core.outcome import Outcome

OUTLIER_BOUND = 5.0


@dataclass(frozen=True, eq=False)
class Features:
    """A prepared matrix: numeric, complete, centred and scaled.

    For each column, `names` has its own name, `sources` the user's column that it came from.
    `had_omics` says that there were omics columns before a selection, even if it kept none.
    `scales` are what the columns were divided by.
    `origins` says what 0 stands for in each of the user's columns: a number's centre, or a category's first level.
    """

    values: Floats
    names: Array
    sources: Array
    is_omics: Flags
    had_omics: bool = False
    scales: Floats | None = None
    origins: Mapping[str, float | str] = field(default_factory=dict, kw_only=True)

    @classmethod
    def numbered(cls, values: Floats) -> Self:
        """A model's own columns, such as its scores, as another model's input."""
        names = np.array([f"score {j}" for j in range(values.shape[1])])
        return cls(values, names, names, np.zeros(len(names), bool))

    @property
    def is_candidate(self) -> Flags:
        """The columns that are selected among and penalised: the omics, or all in a cohort without omics."""
        return self.is_omics if self.had_omics or self.is_omics.any() else ~self.is_omics

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, values=self.values[rows])

    def select(self, columns: Any) -> Self:
        described = self.names[columns], self.sources[columns], self.is_omics[columns]
        scales = None if self.scales is None else self.scales[columns]
        had_omics = self.had_omics or bool(self.is_omics.any())
        return type(self)(self.values[:, columns], *described, had_omics, scales, origins=self.origins)

    def matching(self, other: Features) -> Self:
        """The columns that `other` has, in its order."""
        if np.array_equal(self.names, other.names):
            return self
        place = {column: j for j, column in enumerate(zip(self.sources, self.names, strict=True))}
        return self.select(np.array([place[column] for column in zip(other.sources, other.names, strict=True)], int))

    def bounded(self) -> Floats:
        """The values, with outliers pulled in to five robust standard deviations."""
        return np.clip(self.values, -OUTLIER_BOUND, OUTLIER_BOUND)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """`reselect` is set where selectors chose the columns, and so have seen every outcome.

    Given row numbers, it returns, for all rows, the columns that the selectors choose from those rows alone.
    `unlabeled` holds subjects with no outcome, who share no group with these. It keeps every prepared column.
    """

    features: Features
    outcome: Outcome
    weights: Floats
    groups: Array | None = None
    reselect: Callable[[Integers], Features] | None = None
    unlabeled: Features | None = None

    @cached_property
    def fingerprint(self) -> str:
        x = self.features
        y = self.outcome
        return fingerprint(x.values, x.is_candidate, y, self.weights, self.groups)

    def __len__(self) -> int:
        return len(self.outcome)

    def __getitem__(self, rows: Any) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        return type(self)(self.features[rows], self.outcome[rows], self.weights[rows], groups, None, self.unlabeled)

    def of_cause(self, place: int) -> Self:
        """With that cause as the only event."""
        return self if self.outcome.causes is None else replace(self, outcome=self.outcome.of_cause(place))

    def select(self, columns: Any) -> Self:
        return replace(self, features=self.features.select(columns), reselect=None)


def relative(weights: Floats | None) -> Floats | None:
    """Sampling weights with a mean of 1, so that penalties and leaf sizes count the subjects who were seen."""
    return None if weights is None else weights / weights.mean()
