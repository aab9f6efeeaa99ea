"""The censored likelihood of any family, with covariates on the log of the scale."""

from typing import Any

import numpy as np
from scipy.linalg import block_diag

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.stats.matrices import weighted_gram
from survtrack.stats.parametric.families import Family

_STEP = 1e-4
# On the intercept and the fitted shape. It moves no real optimum, but keeps a likelihood that has none finite.
_FAINT_PENALTY = 1e-6


class ScaleLikelihood:
    """The parameters are the coefficients, then the intercept of log scale, then any shape in its fitted form.

    A subject's term depends on two numbers, its log scale and the shape. Differences in those two give all
    derivatives, so a family needs to state none.
    """

    @np.errstate(divide="ignore")
    def __init__(self, family: Family, x: Floats, y: Outcome, weights: Floats, location: float) -> None:
        # Rows of one kind sit together: exact events, then intervals, then the right-censored.
        order = np.argsort(2 - y.event - y.exact.astype(np.int8), kind="stable")
        y = y[order]
        self.family = family
        self.weights = weights[order]
        self.design = np.column_stack((x[order], np.ones(len(y))))
        self.exact = slice(y.exact.sum())
        self.bounded = slice(y.exact.sum(), y.event.sum())

        def log_since(times: Floats) -> Floats:
            return np.log(np.maximum(times - location, 0.0))

        self.left = log_since(y.left)
        self.right = log_since(y.right[self.bounded])
        self.entry = None if y.entry is None else log_since(y.entry)
        # The exponential fit: most families are close to it at a fitted shape of 0.
        exposure = np.maximum(y.midpoint - np.maximum(location, 0.0 if y.entry is None else y.entry), 0.0)
        mean = (self.weights @ exposure or 1.0) / self.weights[y.event].sum()
        self.start = np.concatenate(
            (np.zeros(x.shape[1]), [np.log(mean)], ([0.0] if family.least_shape is not None else []))
        )

    def penalty(self, ridge: Floats) -> Floats:
        return block_diag(np.diag(ridge), _FAINT_PENALTY * self.weights.mean() * np.eye(len(self.start) - len(ridge)))

    def __call__(self, parameters: Floats) -> tuple[float, Floats, Floats]:
        design = self.design
        weights = self.weights
        log_scale = design @ parameters[: design.shape[1]]
        free = parameters[-1]
        step: Any = _STEP
        if self.family.room:
            # Near the end of the support, this power balances rounding error against curvature.
            step *= np.clip(self.family.room(self.left - log_scale, self.family.shape(free)), 1e-12, 1.0) ** 0.75
        centre, up, down = (self._terms(log_scale + move, free) for move in (0.0, step, -step))
        slope_weights = weights / (2 * step)
        bend_weights = weights / step**2
        by_scale = 2 * centre - up - down
        gradient = (slope_weights * (up - down)) @ design
        information = weighted_gram(design, bend_weights * by_scale)
        if self.family.least_shape is None:
            return float(weights @ centre), gradient, information
        up, down = (self._terms(log_scale, free + move) for move in (step, -step))
        by_shape = 2 * centre - up - down
        by_both = 2 * centre - self._terms(log_scale + step, free + step) - self._terms(log_scale - step, free - step)
        cross = (bend_weights * (by_both - by_scale - by_shape) / 2) @ design
        information = np.vstack((np.column_stack((information, cross)), np.append(cross, bend_weights @ by_shape)))
        return float(weights @ centre), np.append(gradient, slope_weights @ (up - down)), information

    def _terms(self, log_scale: Floats, free: Any) -> Floats:
        """Each subject's log of (S(left) - S(right)) / S(entry), with the density for an exact event."""
        family = self.family
        exact = self.exact
        bounded = self.bounded
        rest = slice(self.exact.stop, None)
        shape = family.shape(free)
        log_z = self.left - log_scale
        terms = np.empty(len(log_scale))

        def shape_of(rows: slice) -> Any:
            return shape[rows] if np.ndim(shape) else shape

        terms[exact] = family.log_density(log_z[exact], shape_of(exact)) - log_scale[exact]
        terms[rest] = -family.cumulative_hazard(log_z[rest], shape_of(rest))
        within = family.cumulative_hazard(self.right - log_scale[bounded], shape_of(bounded)) + terms[bounded]
        terms[bounded] += np.log(-np.expm1(-within))
        if self.entry is not None:
            terms += family.cumulative_hazard(self.entry - log_scale, shape)
        return terms
