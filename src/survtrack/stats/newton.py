"""Newton's method for a penalised log-likelihood of a few parameters."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from survtrack.core.arrays import Floats

# Gives the log-likelihood, its gradient, and the information (minus the Hessian).
Likelihood = Callable[[Floats], tuple[float, Floats, Floats]]

_USUAL_STEPS = 12
_MAX_STEPS = 100
_LONGEST_STEP = 4.0
_LEAST_CURVATURE = 1e-7


@dataclass(frozen=True, eq=False)
class Optimum:
    parameters: Floats
    covariance: Floats
    log_likelihood: float


def newton_maximum(
    likelihood: Likelihood, start: Floats, penalty: Floats, is_hopeless: Callable[[Floats], bool] = lambda _: False
) -> Optimum:
    """Maximise l(x) - x' penalty x / 2. A flat direction does not stall it, and shows as a huge variance.

    Past the usual number of steps, it gives up once the covariance `is_hopeless`.
    """

    def penalised(x: Floats) -> tuple[float, Floats, Floats]:
        with np.errstate(all="ignore"):
            value, gradient, information = likelihood(x)
        usable = np.isfinite(value) and np.isfinite(information).all()
        return value - float(x @ penalty @ x) / 2 if usable else -np.inf, gradient - penalty @ x, information + penalty

    x = start
    converged = False
    value, gradient, information = penalised(x)
    for taken in range(_MAX_STEPS):
        covariance = _covariance(information)
        step = covariance @ gradient
        if converged or (taken >= _USUAL_STEPS and is_hopeless(covariance)):
            break
        if converged := bool(step @ gradient < 1e-10):
            # The gain is now below rounding error, so the last step is taken on trust.
            x = x + step
            value, gradient, information = penalised(x)
            continue
        step *= min(1.0, _LONGEST_STEP / np.abs(step).max())
        for _ in range(40):
            if (trial := penalised(x + step))[0] > value:
                break
            step /= 2
        else:
            break
        x = x + step
        value, gradient, information = trial
    return Optimum(x, covariance, value + float(x @ penalty @ x) / 2)


def _covariance(information: Floats) -> Floats:
    """The inverse. If some direction is flat or curves the wrong way, the slower eigenvalues are mended first."""
    factor, failed = lapack.dpotrf(information)
    if not failed and np.trace(upper := lapack.dpotri(factor)[0]) < 1 / _LEAST_CURVATURE:
        return upper + np.triu(upper, 1).T
    curvatures, axes = np.linalg.eigh(information)
    return (axes / np.maximum(np.abs(curvatures), _LEAST_CURVATURE)) @ axes.T
