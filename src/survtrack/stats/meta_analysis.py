"""Random-effects pooling of estimates from several centres."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, stats

from survtrack.core.arrays import Floats
from survtrack.stats.paired import Estimate


@dataclass(frozen=True, eq=False)
class Pooled:
    """`mean` has the interval of the average centre, and `new_centre` the one in which another's true value lies.

    `tau` is the standard deviation between centres, `i_squared` the share of variation that is not chance, and `p`
    that of Cochran's Q. `shares` are the centres' weights.
    """

    mean: Estimate
    new_centre: Estimate
    tau: float
    i_squared: float
    p: float
    shares: Floats


def pool(values: Floats, errors: Floats) -> Pooled:
    """Of two or more estimates, by REML. The interval is Hartung and Knapp's, but never from a smaller error."""
    count = len(values)
    variances = errors**2
    between = _between_variance(values, variances)
    weights = 1 / (variances + between)
    mean, scatter = _mean_and_scatter(values, weights)
    variance = max(scatter / (count - 1), 1.0) / weights.sum()
    margin = stats.t.isf(0.025, count - 1) * np.sqrt(variance)
    reach = stats.t.isf(0.025, count - 2) * np.sqrt(variance + between) if count > 2 else np.nan
    _, q = _mean_and_scatter(values, 1 / variances)
    return Pooled(
        mean=Estimate(mean, mean - margin, mean + margin),
        new_centre=Estimate(mean, mean - reach, mean + reach),
        tau=float(np.sqrt(between)),
        i_squared=1 - (count - 1) / max(q, count - 1),
        p=float(stats.chi2.sf(q, count - 1)),
        shares=weights / weights.sum(),
    )


def _mean_and_scatter(values: Floats, weights: Floats) -> tuple[float, float]:
    mean = float(np.average(values, weights=weights))
    return mean, float(weights @ (values - mean) ** 2)


def _between_variance(values: Floats, variances: Floats) -> float:
    def deviance(tau: float) -> float:
        weights = 1 / (variances + tau**2)
        return float(np.log(weights.sum()) - np.log(weights).sum() + _mean_and_scatter(values, weights)[1])

    # The restricted likelihood can have two peaks, so a grid finds the higher one first.
    grid = np.linspace(0, max(np.ptp(values), 1e-9), 101)
    best = int(np.argmin([deviance(tau) for tau in grid]))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return float(optimize.minimize_scalar(deviance, bounds=bounds, options={"xatol": 1e-9}).x ** 2)
