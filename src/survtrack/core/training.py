"""What a model is fitted on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from survtrack.core.arrays import Array, Flags, Floats, Integers
from survtrack.core.blocks import CLINICAL, UNNAMED
from survtrack.core.cache import fingerprint
from survtrack.core.outcome import Outcome

OUTLIER_BOUND = 5.0


@dataclass(frozen=True, eq=False)
class Features:
    """A prepared matrix: numeric, complete, centred and scaled.

    For each column, `names` has its own name, `sources` the user's column that it came from, and `blocks` its
    block: 0 for a clinical column, and otherwise a place among `block_names`, counted from 1.
    `had_omics` says that there were omics columns before a selection, even if it kept none.
    `scales` are what the columns were divided by.
    `origins` says what 0 stands for in each of the user's columns: a number's centre, or a category's first level.
    """

    values: Floats
    names: Array
    sources: Array
    blocks: Integers
    had_omics: bool = False
    scales: Floats | None = None
    block_names: tuple[str, ...] = (UNNAMED,)
    origins: Mapping[str, float | str] = field(default_factory=dict, kw_only=True)

    @classmethod
    def numbered(cls, values: Floats) -> Self:
        """A model's own columns, such as its scores, as another model's input."""
        names = np.array([f"score {j}" for j in range(values.shape[1])])
        return cls(values, names, names, np.zeros(len(names), int))

    @property
    def is_omics(self) -> Flags:
        return self.blocks > 0

    @property
    def is_level(self) -> Flags:
        """The 0/1 columns of categories. Any other is a number: the user's own, or one made from their visits."""
        return np.strings.startswith(self.names, np.strings.add(self.sources, "="))

    @property
    def block_labels(self) -> Array:
        """The name of each column's block."""
        return np.array([CLINICAL, *self.block_names]).take(self.blocks)

    def omics_blocks(self) -> dict[str, Flags]:
        """The columns of each block of omics that has any."""
        every = {name: self.blocks == number for number, name in enumerate(self.block_names, start=1)}
        return {name: columns for name, columns in every.items() if columns.any()}

    def with_only(self, block: str) -> Flags:
        """The clinical columns, and those of one block."""
        return ~self.is_omics | (self.blocks == self.block_names.index(block) + 1)

    @property
    def is_candidate(self) -> Flags:
        """The columns that are selected among and penalised: the omics, or all in a cohort without omics."""
        return self.is_omics if self.had_omics or self.is_omics.any() else ~self.is_omics

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, values=self.values[rows])

    def select(self, columns: Any) -> Self:
        described = self.names[columns], self.sources[columns], self.blocks[columns]
        scales = None if self.scales is None else self.scales[columns]
        had_omics = self.had_omics or bool(self.is_omics.any())
        return type(self)(
            self.values[:, columns], *described, had_omics, scales, self.block_names, origins=self.origins
        )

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
        return fingerprint(x.values, x.is_candidate, x.blocks, y, self.weights, self.groups)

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
