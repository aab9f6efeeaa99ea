"""The transformation model S(t | z) = exp(-G(Lambda(t) exp(b'z))), with Lambda a monotone Bernstein polynomial."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special, stats
from scipy.linalg import block_diag

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.stats.newton import newton_maximum

# G(x) = x is proportional hazards, and G(x) = log(1 + x) proportional odds.
Link = Literal["hazards", "odds"]

_MOST_TERMS = 10
_CLOCK_KNOTS = 17
# Weak priors keep a separating covariate, or a stretch without events, finite.
_RIDGE = 0.25
_SMOOTHING = 0.1


@dataclass(frozen=True, eq=False)
class NullFit:
    """Each subject's weighted derivatives at the optimum, in its own linear predictor eta and the parameters.

    `residual` is dl/d eta and `curvature` is -d2l/d eta2. `scores` is dl/d parameters, `cross` is
    -d2l/d eta d parameters, and `covariance` is the parameters'.
    """

    residual: Floats
    curvature: Floats
    scores: Floats
    cross: Floats
    covariance: Floats


class Sieve:
    """The polynomial's clock is half time and half the observed times' rank, so that it can follow skewed times."""

    def __init__(self, y: Outcome, weights: Floats, link: Link) -> None:
        self.y = y
        self.weights = weights / weights.mean()
        self.link = link
        seen = np.concatenate((y.left[y.left > y.origin], y.right[y.event]))
        knots = np.unique([y.origin, *np.quantile(seen, np.linspace(0, 1, _CLOCK_KNOTS)[1:])])
        terms = int(np.clip(round(y.event.sum() ** (1 / 3)) + 2, 3, _MOST_TERMS))
        k = np.arange(terms)
        elapsed = (knots - knots[0]) / (np.ptp(knots) or 1.0)

        def clock(times: Floats) -> Floats:
            return np.interp(times, knots, (np.linspace(0, 1, len(knots)) + elapsed) / 2)[:, None]

        def basis(times: Floats) -> Floats:
            return special.betainc(k + 1, terms - k, clock(times))

        self.before = basis(y.left) - (0.0 if y.entry is None else basis(y.entry))
        rate = stats.binom.pmf(k, terms - 1, clock(y.left))
        within = np.where(y.exact[:, None], rate, basis(y.right) - basis(y.left))
        self.within = np.where(y.event[:, None], np.maximum(within, 1e-12), 0.0)

    def fit(self, z: Floats) -> NullFit:
        terms = self.before.shape[1]
        level = np.log(self.y.event.sum() / (self.before + self.within / 2).sum())
        steps = np.diff(np.eye(terms), axis=0)
        penalty = block_diag(_RIDGE * np.eye(z.shape[1]), _SMOOTHING * steps.T @ steps)

        def likelihood(parameters: Floats) -> tuple[float, Floats, Floats]:
            value, at = self._derivatives(z, parameters)
            return value, at.scores.sum(axis=0), at.covariance

        optimum = newton_maximum(likelihood, np.append(np.zeros(z.shape[1]), np.full(terms, level)), penalty)
        at = self._derivatives(z, optimum.parameters)[1]
        return NullFit(at.residual, at.curvature, at.scores, at.cross, optimum.covariance)

    def _derivatives(self, z: Floats, parameters: Floats) -> tuple[float, NullFit]:
        """The log-likelihood, and its derivatives with the information in place of the covariance.

        A subject adds f(A, D): A is Lambda exp(eta) at `left`, and D its rise to `right`, or its slope if exact.
        Both are sums of terms that are exponential in the parameters, so each term is its own derivative.
        """
        beta, log_terms = np.split(parameters, [z.shape[1]])
        scale = np.exp(z @ beta)[:, None] * np.exp(log_terms)
        a = self.before * scale
        d = self.within * scale
        total_a = a.sum(axis=1)
        total_d = d.sum(axis=1)
        f, *rest = self.weights * np.array(self._f(total_a, np.where(self.y.event, total_d, 1.0)))
        f_a, f_d, f_aa, f_ad, f_dd = (column[:, None] for column in rest)
        first = f_a * a + f_d * d
        by_a = f_aa * a + f_ad * d
        by_d = f_ad * a + f_dd * d
        mixed = -(first + by_a * total_a[:, None] + by_d * total_d[:, None])
        residual = first.sum(axis=1)
        curvature = mixed.sum(axis=1)
        cross = np.hstack((z * curvature[:, None], mixed))
        of_terms = -np.diag(first.sum(axis=0)) - a.T @ by_a - d.T @ by_d
        information = np.vstack((z.T @ cross, np.hstack((mixed.T @ z, of_terms))))
        return f.sum(), NullFit(residual, curvature, np.hstack((z * residual[:, None], first)), cross, information)

    def _f(self, a: Floats, d: Floats) -> tuple[Floats, ...]:
        """f, and its derivatives by A, D, AA, AD and DD."""
        event = self.y.event
        exact = self.y.exact
        zero = np.zeros(len(a))
        if self.link == "hazards":
            slope = event / np.where(exact, d, np.expm1(np.minimum(d, 300.0)))
            f = event * np.log(np.where(exact, d, -np.expm1(-d))) - a
            return f, zero - 1, slope, zero, zero, -slope * (slope + ~exact)
        wide = 1.0 * (event & ~exact)
        low = 1 / (1 + a)
        high = 1 / (1 + a + wide * d)
        bend = high**2 * event
        first = -low - event * high, event / d - wide * high
        second = low**2 + bend, wide * bend, wide * bend - event / d**2
        return np.where(event, np.log(d * high), 0.0) + np.log(low), *first, *second
