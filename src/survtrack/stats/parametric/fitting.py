"""Maximum likelihood for a family, under any censoring."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.optimize import minimize_scalar
from scipy.special import ndtri

from survtrack.core.arrays import Flags, Floats, row_dots
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome
from survtrack.core.stored import Storable
from survtrack.stats.parametric.distribution import Distribution
from survtrack.stats.parametric.families import FAMILIES
from survtrack.stats.parametric.likelihood import ScaleLikelihood
from survtrack.stats.stabilised import stabilised_maximum

Location = Annotated[float, Field(ge=0)] | Literal["fit"]

_LARGEST_LOG_SCALE = 300.0
_EVENTS_PER_AXIS = 10
# A fitted shape below this has run into the family's least shape, where Wald intervals do not hold.
_AT_LEAST_SHAPE = -3.0


@dataclass(frozen=True, eq=False)
class ParametricFit(Storable):
    """log scale = intercept + (x - centre) coefficients. `covariance` is of those, then of the fitted shape."""

    family: str
    location: float
    centre: Floats
    coefficients: Floats
    intercept: float
    free_shape: float
    covariance: Floats | None
    log_likelihood: float
    n_parameters: int
    penalised: Flags

    @property
    def aic(self) -> float:
        return 2 * self.n_parameters - 2 * self.log_likelihood

    def log_scale(self, x: Floats) -> Floats:
        return self.intercept + row_dots(x - self.centre, self.coefficients)

    def distribution(self, x: Floats | None = None) -> Distribution:
        """One row for each subject of `x`; without `x`, the one distribution at the covariates' means."""
        rows = self.centre[None] if x is None else x
        scale = np.exp(np.clip(self.log_scale(rows), -_LARGEST_LOG_SCALE, _LARGEST_LOG_SCALE))
        of_scale = np.full(len(rows), np.nan)
        shared = np.full(len(rows), np.nan)
        of_shape = np.nan
        if self.covariance is not None:
            design = np.column_stack((rows - self.centre, np.ones(len(rows))))
            product = design @ self.covariance[:-1]
            of_scale = (product[:, :-1] * design).sum(axis=1)
            shared = product[:, -1]
            of_shape = self.covariance[-1, -1]
        scale, of_scale, shared = (v[0] if x is None else v[:, None] for v in (scale, of_scale, shared))
        shape = float(FAMILIES[self.family].shape(self.free_shape))
        return Distribution(self.family, scale, shape, self.location, (of_scale, shared, of_shape))

    def estimates(self, names: list[str] | None = None, level: float = 0.95) -> pd.DataFrame:
        """The parameters with Wald limits; for a covariate, the ratio of times. The location gets no limits."""
        values = np.append(self.coefficients, [self.intercept, self.free_shape])
        errors = np.nan * values if self.covariance is None else np.sqrt(np.diag(self.covariance))
        margins = errors * ndtri((1 + level) / 2)
        limits = np.column_stack((values, values - margins, values + margins))
        with np.errstate(over="ignore"):
            rows = [*np.exp(limits[:-1]), [self.location, np.nan, np.nan], FAMILIES[self.family].shape(limits[-1])]
        labels = [*(names or []), "scale", "location", "shape"][: len(rows) - (np.ndim(rows[-1]) == 0)]
        table = pd.DataFrame(np.array(rows[: len(labels)]), columns=["estimate", "low", "high"])
        return pd.DataFrame({"parameter": labels}).join(table)


def fit_family(
    family: str,
    y: Outcome,
    x: Floats | None = None,
    weights: Floats | None = None,
    location: Location = 0.0,
    alpha: float = 0.0,
) -> ParametricFit:
    """An event at time 0 counts as one before half the earliest other time, since few densities are finite at 0."""
    if not y.event.any() or y.follow_up == 0:
        raise InputError("A distribution needs at least one event, and one time above 0, to be fitted.")
    x = np.empty((len(y), 0)) if x is None else x
    weights = np.ones(len(y)) if weights is None else weights
    if location == "fit":
        return _with_fitted_location(family, y, x, weights, alpha)
    y = _without_zeros(y)
    if (np.where(y.exact, y.right < location, y.right <= location)).any():
        raise InputError(f"The location {location:g} is not before the first event, at {y.right.min():g}. Lower it.")
    centre = x.mean(axis=0)
    shift = float(location)
    found = stabilised_maximum(
        lambda columns: ScaleLikelihood(FAMILIES[family], columns, y, weights, shift),
        x - centre,
        alpha,
        int(y.event.sum()),
        float(weights.mean()),
        # Given enough columns, a family with a free shape can match every time, and its likelihood has no top.
        most_axes=max(int(y.event.sum()) // _EVENTS_PER_AXIS, 1),
    )
    optimum = found.optimum
    no_shape = int(FAMILIES[family].least_shape is None)
    intercept, free_shape = np.pad(optimum.parameters, (0, no_shape))[-2:].tolist()
    covariance = None if found.is_wide or free_shape < _AT_LEAST_SHAPE else np.pad(optimum.covariance, (0, no_shape))
    parameters = (family, shift, centre, found.coefficients, intercept, free_shape)
    return ParametricFit(*parameters, covariance, optimum.log_likelihood, x.shape[1] + 2 - no_shape, found.penalised)


def _with_fitted_location(family: str, y: Outcome, x: Floats, weights: Floats, alpha: float) -> ParametricFit:
    """The Pareto likelihood rises with the location up to the first event, so only intervals call for a search."""

    def fit_at(location: float) -> ParametricFit:
        return fit_family(family, y, x, weights, location, alpha)

    first = float(y.right.min())
    if first > 0 and (y.event & ~y.exact & (y.left < first)).any():
        earliest = float(y.left[y.event].min())
        search = {"bounds": (earliest, first), "options": {"xatol": 1e-3 * (first - earliest)}}
        first = minimize_scalar(lambda location: -fit_at(location).log_likelihood, **search).x
    fit = fit_at(first)
    return replace(fit, n_parameters=fit.n_parameters + 1)


def _without_zeros(y: Outcome) -> Outcome:
    if y.right.all():
        return y
    times = np.concatenate((y.left, y.right))
    return replace(y, right=np.where(y.right == 0, times[times > 0].min() / 2, y.right))
