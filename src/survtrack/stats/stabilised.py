"""A ridge regression on any likelihood, which stays finite where the data cannot fix a coefficient."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from survtrack.core.arrays import Flags, Floats
from survtrack.stats.matrices import exact_axes
from survtrack.stats.newton import Optimum, newton_maximum

_UNIDENTIFIED_VARIANCE = 20.0**2
_STABILISING_PENALTY = 1.0


class Regression(Protocol):
    """A likelihood whose first parameters are the coefficients."""

    start: Floats

    def __call__(self, parameters: Floats) -> tuple[float, Floats, Floats]: ...

    def penalty(self, ridge: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Stabilised[R: Regression]:
    """`penalised` marks the columns that got a penalty unasked. A wide fit's `optimum` may be on other axes."""

    likelihood: R
    optimum: Optimum
    coefficients: Floats
    penalised: Flags
    is_wide: bool


def stabilised_maximum[R: Regression](
    likelihood_of: Callable[[Floats], R],
    x: Floats,
    alpha: float,
    n_events: int,
    mean_weight: float,
    most_axes: int | None = None,
    predictors: int = 1,
) -> Stabilised[R]:
    """The penalty is alpha |coef|^2 / 2 on the centred columns `x`. A collinear or separating one gets a little more.

    With no fewer columns than events, all are penalised so that the linear predictor has a prior variance of 1.
    `most_axes` then also limits the fit to that many principal components.

    A likelihood with several linear `predictors` takes all the coefficients of one, and then those of the next.
    """
    is_wide = bool(x.shape[1] >= n_events)
    alpha = max(alpha, x.var(axis=0).sum()) if is_wide else alpha
    # A ridge solution lies in the span of the rows, so it can be found in n dimensions.
    is_reduced = x.shape[1] > len(x) or (is_wide and most_axes)
    axes = exact_axes(x, most_axes or len(x)) if is_reduced else None
    columns = x if axes is None else x @ axes
    likelihood = likelihood_of(columns)
    p = predictors * columns.shape[1]
    ridge = np.full(p, float(alpha))
    loose = np.zeros(p, dtype=bool)

    def unfixed(covariance: Floats) -> Flags:
        return ~loose & (np.diag(covariance)[:p] * mean_weight > _UNIDENTIFIED_VARIANCE) & (not is_wide)

    while True:
        optimum = newton_maximum(likelihood, likelihood.start, likelihood.penalty(ridge), lambda c: any(unfixed(c)))
        if not (found := unfixed(optimum.covariance)).any():
            break
        loose |= found
        ridge[found] += _STABILISING_PENALTY * mean_weight
    coefficients = optimum.parameters[:p]
    if axes is not None:
        coefficients = np.concatenate([axes @ own for own in np.split(coefficients, predictors)])
    return Stabilised(
        likelihood, optimum, coefficients, np.ones(len(coefficients), bool) if is_wide else loose, is_wide
    )
