"""A family with its parameters: everything that follows from one cumulative hazard."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from survtrack.core.arrays import Floats, as_times, as_vector
from survtrack.core.errors import InputError, suggestion
from survtrack.stats.parametric.families import FAMILIES

_STEP = 1e-5
_LOG_Z_GRID = np.linspace(-30, 30, 24_001)


@dataclass(frozen=True, eq=False)
class Distribution:
    """The time is location + scale Z. With an (n, 1) `scale`, every result has a row for each subject.

    `spread` holds the variance of log scale, its covariance with the fitted form of the shape, and that one's
    variance. Without it, intervals are NaN.
    """

    family: str
    scale: Any
    shape: float = np.nan
    location: float = 0.0
    spread: tuple[Any, Any, Any] = (np.nan, np.nan, np.nan)

    def __post_init__(self) -> None:
        if self.family not in FAMILIES:
            raise InputError(f"There is no family {self.family!r}. {suggestion(self.family, list(FAMILIES))}")
        least = FAMILIES[self.family].least_shape
        if not np.all(self.scale > 0) or not (least is None or self.shape >= least):
            raise InputError(f"The scale must be above 0{'' if least is None else f', and the shape above {least:g}'}.")

    @np.errstate(all="ignore")
    def cumulative_hazard(self, times: ArrayLike) -> Floats:
        log_z = np.log(np.maximum(as_times(times) - self.location, 0.0) / self.scale)
        return FAMILIES[self.family].cumulative_hazard(log_z, self.shape)

    def survival(self, times: ArrayLike) -> Floats:
        return np.exp(-self.cumulative_hazard(times))

    def cdf(self, times: ArrayLike) -> Floats:
        return -np.expm1(-self.cumulative_hazard(times))

    def density(self, times: ArrayLike) -> Floats:
        return np.exp(self._log_density(times))

    @np.errstate(invalid="ignore")
    def hazard(self, times: ArrayLike) -> Floats:
        """NaN past the end of a bounded support, where nobody is left."""
        return np.exp(self._log_density(times) + self.cumulative_hazard(times))

    @np.errstate(invalid="ignore")
    def survival_given(self, times: ArrayLike, lived: float) -> Floats:
        """P(T > t | T > lived). Times count from 0, not from `lived`."""
        return np.exp(-np.maximum(self.cumulative_hazard(times) - self.cumulative_hazard([lived]), 0.0))

    def quantile(self, shares: ArrayLike) -> Floats:
        """The time by which each share has had the event."""
        wanted = as_vector(shares, "shares")
        if not ((wanted >= 0) & (wanted < 1)).all():
            raise InputError(f"shares must be at least 0 and below 1; got {wanted}.")
        return self.time_at(-np.log1p(-wanted))

    @np.errstate(over="ignore")
    def time_at(self, cumulative_hazard: Floats) -> Floats:
        return self.location + self.scale * FAMILIES[self.family].time_at(cumulative_hazard, self.shape)

    def rmst(self, taus: ArrayLike) -> Floats:
        """Areas under all subjects' curves are read off one table, that of the curve at a scale of 1."""
        limits = as_times(taus, "taus")
        z = np.append(0.0, np.exp(_LOG_Z_GRID))
        middles = Distribution(self.family, 1.0, self.shape).survival((z[:-1] + z[1:]) / 2)
        area = np.interp((limits - self.location) / self.scale, z, np.append(0.0, np.cumsum(np.diff(z) * middles)))
        return np.minimum(self.location + self.scale * area, limits)

    def survival_interval(self, times: ArrayLike, lived: float = 0.0, level: float = 0.95) -> tuple[Floats, Floats]:
        """Limits for `survival_given`, by the delta method on the log(-log S) scale."""
        low, high = self._limits(lambda other: -np.log(other.survival_given(times, lived)), level)
        return np.exp(-high), np.exp(-low)

    def quantile_interval(self, shares: ArrayLike, level: float = 0.95) -> tuple[Floats, Floats]:
        low, high = self._limits(lambda other: other.quantile(shares) - self.location, level)
        return self.location + low, self.location + high

    @np.errstate(all="ignore")
    def _log_density(self, times: ArrayLike) -> Floats:
        since = as_times(times) - self.location
        log_z = np.log(np.maximum(since / self.scale, np.finfo(float).tiny))
        return np.where(since < 0, -np.inf, FAMILIES[self.family].log_density(log_z, self.shape) - np.log(self.scale))

    @np.errstate(all="ignore")
    def _limits(self, positive: Callable[[Self], Floats], level: float) -> tuple[Floats, Floats]:
        value = positive(self)
        least = FAMILIES[self.family].least_shape or 0.0
        wider = replace(self, scale=self.scale * np.exp(_STEP))
        bent = replace(self, shape=least + (self.shape - least) * np.exp(_STEP))
        by_scale, by_shape = (np.log(positive(other) / value) / _STEP for other in (wider, bent))
        of_scale, shared, of_shape = self.spread
        variance = by_scale**2 * of_scale + 2 * by_scale * by_shape * shared + by_shape**2 * of_shape
        factor = np.where(value == 0, 1.0, np.exp(ndtri((1 + level) / 2) * np.sqrt(variance)))
        return value / factor, value * factor
