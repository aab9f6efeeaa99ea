"""Ordinary classifiers, trained on the subjects whose class is known, with inverse-censoring weights."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.stored import Stored
from survtrack.core.training import TrainingSet
from survtrack.models.classes.base import TimeClassifier
from survtrack.models.classes.evidence import foretells_censoring, weighted_classes


class WeightedClassifier(TimeClassifier):
    """A subclass sees only the classes that occur, numbered from 0, and weights whose mean is 1.

    Columns that foretell censoring are set to 0, and named in `ignored_`.
    """

    takes_intervals: ClassVar[bool] = False
    takes_entry: ClassVar[bool] = False

    stored = Stored("seen_", "used_", "ignored_")

    def _fit_known(self, data: TrainingSet, labels: Integers) -> None:
        raise NotImplementedError

    def _votes(self, x: Floats) -> Floats:
        raise NotImplementedError

    def _fit_classes(self, data: TrainingSet) -> None:
        classes, weights = weighted_classes(data.outcome, self.classes_.edges, data.weights)
        known = weights > 0
        self.seen_, labels = np.unique(classes[known], return_inverse=True)
        self.used_ = ~foretells_censoring(data.features, data.outcome, self.classes_.edges[-1])
        self.ignored_: list[str] = np.unique(data.features.sources[~self.used_]).tolist()
        features = replace(data.features, values=data.features.values * self.used_)
        self._fit_known(replace(data, features=features, weights=weights / weights[known].mean())[known], labels)

    def _probabilities(self, x: Floats) -> Floats:
        probabilities = np.zeros((len(x), len(self.classes_.names)))
        probabilities[:, self.seen_] = self._votes(x * self.used_)
        return probabilities / probabilities.sum(axis=1, keepdims=True)
