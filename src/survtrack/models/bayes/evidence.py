"""Proportional hazards with normal priors, whose variances are chosen by the marginal likelihood."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg

from survtrack.core.arrays import Array, Floats
from survtrack.core.training import TrainingSet
from survtrack.models.cox.partial_likelihood import PartialLikelihood
from survtrack.stats.spline_likelihood import SplineLikelihood
from survtrack.stats.stabilised import Regression

_MOST_ROUNDS = 30
_SETTLED = 0.05
# The standard deviation of a block's log variance about its guess.
_DOUBT = 1.5


class Block(NamedTuple):
    """Centred columns whose coefficients share one prior variance, of which `guess` is a first idea."""

    values: Floats
    guess: float

    @classmethod
    def adding(cls, variance: float, values: Floats) -> Block:
        """One that is first thought to add `variance` to the log hazard."""
        return cls(values, variance / max(values.var(axis=0).sum(), 1e-6))


class Posterior(NamedTuple):
    """The mode: each block's coefficients and prior variance, and the logs of the baseline's coefficients.

    `left_out` is each subject's log hazard ratio from a fit without it, as one Newton step gives it.
    """

    coefficients: list[Floats]
    variances: Floats
    log_baseline: Floats
    left_out: Floats


def fit_blocks(blocks: list[Block], data: TrainingSet) -> Posterior:
    sizes = [block.values.shape[1] for block in blocks]
    likelihood = SplineLikelihood(np.hstack([block.values for block in blocks]), data.outcome, data.weights)
    at, variances, covariance = posterior_mode(likelihood, blocks)
    *coefficients, log_baseline = np.split(at, np.cumsum(sizes))
    return Posterior(coefficients, variances, log_baseline, _left_out(likelihood, at, covariance))


def posterior_mode(likelihood: Regression, blocks: list[Block]) -> tuple[Floats, Floats, Floats]:
    """All the parameters, each block's variance, and the parameters' covariance.

    Newton steps on the coefficients alternate with steps on each variance, under Laplace's approximation.
    """
    sizes = [block.values.shape[1] for block in blocks]
    guesses = np.array([block.guess for block in blocks])
    member = np.repeat(np.arange(len(blocks)), sizes)
    at = likelihood.start
    variances = guesses
    p = sum(sizes)
    value, gradient, information = likelihood(at)
    for _ in range(_MOST_ROUNDS):
        penalty = likelihood.penalty(1 / variances[member])
        covariance = _inverse(information + penalty)
        pull = gradient - penalty @ at
        step = covariance @ pull
        gain = step @ pull
        previous = variances
        for _ in range(30):
            with np.errstate(all="ignore"):
                trial = likelihood(at + step)
            if trial[0] - value >= step @ penalty @ (at + step / 2) and np.isfinite(trial[2]).all():
                at = at + step
                (value, gradient, information) = trial
                break
            step /= 2
        freedom = np.bincount(member, 1 - np.diag(covariance)[:p] / variances[member], len(blocks))
        variances = _next_variances(variances, guesses, np.bincount(member, at[:p] ** 2, len(blocks)), freedom)
        if gain < _SETTLED and np.abs(np.log(variances / previous)).max() < _SETTLED:
            break
    return at, previous, covariance


def _left_out(likelihood: SplineLikelihood, at: Floats, covariance: Floats) -> Floats:
    """eta - v g / (1 - v c): g and c are the subject's slope and curvature in eta, and v is eta's variance."""
    x = likelihood.x
    event = likelihood.event
    p = likelihood.x.shape[1]
    linear = x @ at[:p]
    baseline = np.exp(at[p:])
    curvature = np.exp(linear) * (likelihood.survived @ baseline)
    d = np.clip(np.exp(linear[event]) * (likelihood.within @ baseline), 1e-12, 300)
    u = np.where(likelihood.exact, 1.0, d / np.expm1(d))
    slope = -curvature
    slope[event] += u
    curvature[event] += ~likelihood.exact * u * (d + u - 1)
    variance = likelihood.weights * ((x @ covariance[:p, :p]) * x).sum(axis=1)
    return linear - variance * slope / np.maximum(1 - variance * curvature, 0.05)


def baseline_for(linear: Floats, log_baseline: Floats, data: TrainingSet) -> Callable[[Floats], Floats]:
    """The spline for interval data. Exact times get Cox's steps instead, which follow ties as no spline can."""
    if data.outcome.has_intervals:
        return SplineLikelihood(np.empty((len(data), 0)), data.outcome, data.weights).baseline(log_baseline)
    steps = PartialLikelihood(linear[:, None], data.outcome, data.weights).baseline(np.ones(1))
    steps.pool_steps()
    return steps


def _next_variances(variances: Floats, guesses: Floats, squares: Array, freedom: Array) -> Floats:
    """MacKay's update, |b|^2 over the degrees of freedom, with a log-normal prior's pull added to either side."""
    excess = 2 * np.log(variances / guesses) / _DOUBT**2
    damping = 2 / _DOUBT**2
    above = squares / variances + np.maximum(-excess, 0) + damping
    return variances * above / (np.maximum(freedom, 0) + np.maximum(excess, 0) + damping)


def _inverse(matrix: Floats) -> Floats:
    """Far from the optimum the baseline's part may curve the wrong way, and the diagonal is then raised."""
    lift = 1e-8
    while (factor := linalg.lapack.dpotrf(matrix + lift * np.eye(len(matrix))))[1]:
        lift = max(10 * lift, 0.1)
    upper = linalg.lapack.dpotri(factor[0])[0]
    return upper + np.triu(upper, 1).T
