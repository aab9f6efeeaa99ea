"""Curves for any model whose output is a log hazard ratio."""

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.stored import Storable, Stored
from survtrack.core.training import TrainingSet
from survtrack.models.cox.partial_likelihood import PartialLikelihood

# Within this of the centre, sums over risk sets keep enough digits.
_LARGEST_LOG_RATIO = 15.0


class BreslowCurves(Storable):
    """The baseline hazard that fits the training rows best, given their log hazard ratios."""

    stored = Stored("centre", "baseline")

    def __init__(self, log_ratios: Floats, data: TrainingSet) -> None:
        self.centre = float(np.median(log_ratios))
        likelihood = PartialLikelihood(self._centred(log_ratios)[:, None], data.outcome, data.weights)
        self.baseline = likelihood.baseline(np.ones(1))

    def survival(self, log_ratios: Floats, times: Floats) -> Floats:
        return np.exp(-np.outer(np.exp(self._centred(log_ratios)), self.baseline(times)))

    def _centred(self, log_ratios: Floats) -> Floats:
        return np.clip(log_ratios - self.centre, -_LARGEST_LOG_RATIO, _LARGEST_LOG_RATIO)
