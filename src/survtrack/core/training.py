"""What a model is fitted on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from survtrack.core.arrays import Array, Flags, Floats
from survtrack.core.outcome import Outcome

OUTLIER_BOUND = 5.0


@dataclass(frozen=True, eq=False)
class Features:
    """A prepared matrix: numeric, complete, centred and scaled.

    For each column, `names` has its own name, `sources` the user's column that it came from.
    """

    values: Floats
    names: Array
    sources: Array
    is_omics: Flags

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, values=self.values[rows])

    def select(self, columns: Any) -> Self:
        return type(self)(self.values[:, columns], self.names[columns], self.sources[columns], self.is_omics[columns])

    def bounded(self) -> Floats:
        """The values, with outliers pulled in to five robust standard deviations."""
        return np.clip(self.values, -OUTLIER_BOUND, OUTLIER_BOUND)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    features: Features
    outcome: Outcome
    weights: Floats
    groups: Array | None = None

    def __len__(self) -> int:
        return len(self.outcome)

    def __getitem__(self, rows: Any) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        return type(self)(self.features[rows], self.outcome[rows], self.weights[rows], groups)

    def select(self, columns: Any) -> Self:
        return replace(self, features=self.features.select(columns))
