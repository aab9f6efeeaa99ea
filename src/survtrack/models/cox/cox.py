"""Cox regression for every censoring type."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from pydantic import NonNegativeFloat

from survtrack.core.space import Dimension
from survtrack.core.training import TrainingSet
from survtrack.models.cox.linear import ProportionalHazards
from survtrack.models.cox.partial_likelihood import PartialLikelihood
from survtrack.models.cox.spline_likelihood import SplineLikelihood
from survtrack.stats.newton import newton_maximum

_UNIDENTIFIED_VARIANCE = 20.0**2
STABILISING_PENALTY = 1.0


class Cox(ProportionalHazards):
    """Proportional hazards: Efron's ties, or a spline baseline for interval data.

    The penalty is alpha |coef|^2 / 2 on the scaled columns. A coefficient that the data cannot fix, its column
    being collinear or separating, gets a weak penalty and is named in `stabilised_`. With no fewer columns
    than events, all are penalised so that the log hazard ratio has a prior variance of 1.
    """

    search_space: ClassVar[Mapping[str, Dimension]] = {"alpha": [0.0, 1.0, 10.0, 100.0, 1000.0]}

    alpha: NonNegativeFloat = 0.0

    def _fit(self, data: TrainingSet) -> None:
        self._note_columns(data)
        x = data.features.values - self.centre_
        is_wide = x.shape[1] >= data.outcome.event.sum()
        alpha = max(self.alpha, x.var(axis=0).sum()) if is_wide else self.alpha
        # A ridge solution lies in the span of the rows, so it can be found in n dimensions.
        axes = np.linalg.qr(x.T)[0] if x.shape[1] > len(x) else None
        x = x if axes is None else x @ axes
        family = SplineLikelihood if data.outcome.has_intervals else PartialLikelihood
        likelihood = family(x, data.outcome, data.weights)
        p = x.shape[1]
        ridge = np.full(p, float(alpha))
        loose = np.zeros(p, dtype=bool)
        while True:
            optimum = newton_maximum(likelihood, likelihood.start, likelihood.penalty(ridge))
            found = ~loose & (np.diag(optimum.covariance)[:p] * data.weights.mean() > _UNIDENTIFIED_VARIANCE)
            if is_wide or not found.any():
                break
            loose |= found
            ridge[found] += STABILISING_PENALTY * data.weights.mean()
        self.coef_ = optimum.parameters[:p] if axes is None else axes @ optimum.parameters[:p]
        self.standard_errors_ = None if is_wide else np.sqrt(np.diag(optimum.covariance)[:p])
        self.log_likelihood_ = optimum.log_likelihood
        self.baseline_ = likelihood.baseline(optimum.parameters)
        self.stabilised_ = (data.features.names if is_wide else data.features.names[loose]).tolist()
