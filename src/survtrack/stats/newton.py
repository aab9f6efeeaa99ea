"""Newton's method for a penalised log-likelihood of a few parameters."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from survtrack.core.arrays import Floats

# Gives the log-likelihood, its gradient, and the information (minus the Hessian).
Likelihood = Callable[[Floats], tuple[float, Floats, Floats]]

_MAX_STEPS = 100
_LONGEST_STEP = 4.0
_LEAST_CURVATURE = 1e-7


@dataclass(frozen=True, eq=False)
class Optimum:
    parameters: Floats
    covariance: Floats
    log_likelihood: float


def newton_maximum(likelihood: Likelihood, start: Floats, penalty: Floats) -> Optimum:
    """Maximise l(x) - x' penalty x / 2. A flat direction does not stall it, and shows as a huge variance."""

    def penalised(x: Floats) -> tuple[float, Floats, Floats]:
        with np.errstate(all="ignore"):
            value, gradient, information = likelihood(x)
        usable = np.isfinite(value) and np.isfinite(information).all()
        return value - float(x @ penalty @ x) / 2 if usable else -np.inf, gradient - penalty @ x, information + penalty

    x, converged = start, False
    value, gradient, information = penalised(x)
    for _ in range(_MAX_STEPS):
        curvatures, axes = np.linalg.eigh(information)
        covariance = (axes / np.maximum(np.abs(curvatures), _LEAST_CURVATURE)) @ axes.T
        step = covariance @ gradient
        if converged:
            break
        if converged := step @ gradient < 1e-10:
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
