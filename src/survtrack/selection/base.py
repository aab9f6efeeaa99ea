"""The contract that every selector keeps."""

from typing import Self

import numpy as np

from survtrack.core.arrays import Flags
from survtrack.core.training import TrainingSet
from survtrack.models.base import OutcomeEstimator


class Selector(OutcomeEstimator):
    """Chooses among the omics columns and passes clinical ones on; without omics, it chooses among all."""

    def _choose(self, data: TrainingSet, candidates: Flags) -> Flags:
        """For each column flagged in `candidates`, whether to keep it."""
        raise NotImplementedError

    def fit_prepared(self, data: TrainingSet) -> Self:
        self.check_fit(data.outcome)
        is_omics = data.features.is_omics
        candidates = is_omics if is_omics.any() else np.ones_like(is_omics)
        self.support_ = ~candidates
        if candidates.any():
            self.support_[candidates] = self._choose(data, candidates)
        return self
