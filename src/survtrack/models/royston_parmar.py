"""The flexible parametric model."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, NonNegativeFloat

from survtrack.core.arrays import Floats
from survtrack.core.space import Dimension
from survtrack.core.stored import Stored
from survtrack.core.training import TrainingSet
from survtrack.models.cox.linear import ProportionalHazards
from survtrack.stats.log_hazard_spline import LogSplineLikelihood, log_knots
from survtrack.stats.stabilised import stabilised_maximum


class RoystonParmar(ProportionalHazards):
    """Royston and Parmar's proportional hazards, with a cubic spline in log time.

    `n_knots` counts the inner knots, and 0 gives the Weibull model. If the fitted hazard is negative anywhere, fewer
    are used, and `n_knots_` says how many. `alpha` and `stabilised_` are as in `Cox`.
    """

    search_space: ClassVar[Mapping[str, Dimension]] = {
        "n_knots": [0, 1, 2, 4],
        "alpha": [0.0, 1.0, 10.0, 100.0, 1000.0],
    }

    n_knots: Annotated[int, Field(ge=0, le=20)] = 2
    alpha: NonNegativeFloat = 0.0

    stored = Stored("n_knots_", "log_likelihood_", "stabilised_", standard_errors="scaled_errors_")

    @property
    def standard_errors_(self) -> Floats | None:
        """Those of `coef_`, unless the columns were too many for any."""
        return None if self.scaled_errors_ is None else self.scaled_errors_ / self.scales_

    def _fit(self, data: TrainingSet) -> None:
        self._note_columns(data)
        y = data.outcome
        x = data.features.values - self.centre_
        for inner in range(self.n_knots, -1, -1):
            knots = log_knots(y, inner)
            likelihood_of = partial(LogSplineLikelihood, y=y, weights=data.weights, knots=knots)
            found = stabilised_maximum(likelihood_of, x, self.alpha, int(y.event.sum()), data.weights.mean())
            baseline = found.likelihood.baseline(found.optimum.parameters)
            if baseline.is_rising():
                break
        else:
            raise ArithmeticError("The fitted risk falls with time, even with no inner knot. Use `cox`.")
        self.baseline_ = baseline
        self.n_knots_ = len(knots) - 2
        self.scaled_coef_ = found.coefficients
        self.scaled_errors_ = None if found.is_wide else np.sqrt(np.diag(found.optimum.covariance)[: x.shape[1]])
        self.log_likelihood_ = found.optimum.log_likelihood
        self.stabilised_ = data.features.names[found.penalised].tolist()
