"""Families of event times, each given at a scale of 1.

Every function takes `log_z`, the log of (time - location) / scale, and the family's `shape`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.special import exprel, log_ndtr, ndtri_exp

from survtrack.core.arrays import Floats

Formula = Callable[[Floats, Any], Floats]
FamilyName = Literal["pareto", "exponential", "weibull", "log_normal", "log_logistic"]

_LOG_ROOT_TWO_PI = np.log(2 * np.pi) / 2


@dataclass(frozen=True)
class Family:
    """`time_at` inverts the cumulative hazard, and gives z. The shape stays above `least_shape`, if there is one.

    `room` is how far z is from the end of the support, as a share of it, for a family whose support can end.
    """

    label: str
    cumulative_hazard: Formula
    log_density: Formula
    time_at: Formula
    least_shape: float | None = 0.0
    room: Formula | None = None

    def shape(self, free: Any) -> Any:
        """The shape from the unbounded number that is fitted in its place."""
        return np.nan if self.least_shape is None else self.least_shape + np.exp(free)


def _pareto_cumulative_hazard(log_z: Floats, shape: Any) -> Floats:
    """log(1 + shape z) / shape, by its series near a shape of 0."""
    z = np.exp(log_z)
    w = shape * z
    return np.where(np.abs(w) < 1e-8, z * (1 - w / 2), np.log1p(np.maximum(w, -1.0)) / shape)


FAMILIES = {
    "pareto": Family(
        "Generalised Pareto",
        cumulative_hazard=_pareto_cumulative_hazard,
        log_density=lambda log_z, shape: -(1 + shape) * _pareto_cumulative_hazard(log_z, shape),
        time_at=lambda hazard, shape: hazard * exprel(shape * hazard),
        # Below -1 the likelihood has no maximum.
        least_shape=-1.0,
        room=lambda log_z, shape: 1 + shape * np.exp(log_z),
    ),
    "exponential": Family(
        "Exponential",
        cumulative_hazard=lambda log_z, _: np.exp(log_z),
        log_density=lambda log_z, _: -np.exp(log_z),
        time_at=lambda hazard, _: hazard,
        least_shape=None,
    ),
    "weibull": Family(
        "Weibull",
        cumulative_hazard=lambda log_z, shape: np.exp(shape * log_z),
        log_density=lambda log_z, shape: np.log(shape) + (shape - 1) * log_z - np.exp(shape * log_z),
        time_at=lambda hazard, shape: hazard ** (1 / shape),
    ),
    "log_normal": Family(
        "Log-normal",
        cumulative_hazard=lambda log_z, shape: -log_ndtr(-log_z / shape),
        log_density=lambda log_z, shape: -np.square(log_z / shape) / 2 - log_z - np.log(shape) - _LOG_ROOT_TWO_PI,
        time_at=lambda hazard, shape: np.exp(-shape * ndtri_exp(-hazard)),
    ),
    "log_logistic": Family(
        "Log-logistic",
        cumulative_hazard=lambda log_z, shape: np.log1p(np.exp(shape * log_z)),
        log_density=lambda log_z, shape: np.log(shape) + (shape - 1) * log_z - 2 * np.log1p(np.exp(shape * log_z)),
        time_at=lambda hazard, shape: np.expm1(hazard) ** (1 / shape),
    ),
}
