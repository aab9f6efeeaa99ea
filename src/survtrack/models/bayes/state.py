"""Where the sparse model's chain stands, and the likelihood there."""

from typing import NamedTuple

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.models.bayes.elementary import exp, log
from survtrack.models.bayes.terms import kernel, log_ratio

CENSORED, EXACT, INTERVAL = range(3)
# The fields of `State.scalars`.
LOG_LIKELIHOOD, ADDITIVITY, EFFECT_VARIANCE, ROUGHNESS = range(4)


class Subjects(NamedTuple):
    """`spans` turns the baseline's coefficients into A for every subject, then D, as `SplineLikelihood` has them.

    `shares` add up to 1, in proportion to each subject's information.
    """

    spans: Floats
    kind: Integers
    weights: Floats
    shares: Floats


class State(NamedTuple):
    """`shapes` holds each slot's standardised term at every subject, and `hazards` their baseline A, then D."""

    terms: Floats
    shapes: Floats
    score: Floats
    log_baseline: Floats
    hazards: Floats
    scalars: Floats


@kernel
def log_likelihood(subjects: Subjects, hazards: Floats, score: Floats, additivity: float, slopes: Floats) -> float:
    """Fills `slopes` with each subject's gradient in its score, and its Gauss-Newton curvature."""
    total = 0.0
    n = len(score)
    kind = subjects.kind
    weights = subjects.weights
    within = hazards[n:]
    # Every kind of outcome takes the same steps, so that the loop handles several subjects at once.
    for i in range(n):
        linear, slope = log_ratio(score[i], additivity)
        ratio = exp(linear)
        a = hazards[i] * ratio
        d = max(within[i] * ratio, 1e-12)
        is_exact = kind[i] == EXACT
        is_interval = (kind[i] == INTERVAL) & (d < 30)
        escapes = exp(-d)
        u = d * escapes / (1 - escapes) if is_interval else 0.0
        of_event = d if is_exact else 1 - escapes if is_interval else 1.0
        total += weights[i] * (log(of_event) - a)
        slopes[0, i] = weights[i] * ((1.0 if is_exact else u) - a) * slope
        slopes[1, i] = weights[i] * (a + u * max(d + u - 1, 0.0)) * slope * slope
    return total


@kernel
def shifted(score: Floats, shape: Floats, coefficient: float) -> Floats:
    out = np.empty(len(score))
    for i in range(len(score)):
        out[i] = score[i] + coefficient * shape[i]
    return out


@kernel
def assign(target: Floats, source: Floats) -> None:
    """Compiles many times faster than an assignment to a slice."""
    for i in range(len(source)):
        target[i] = source[i]
