"""The variance of Fine-Gray coefficients, allowing for censoring weights that were estimated."""

import numpy as np

from survtrack.core.arrays import Array, Flags, Floats, Integers
from survtrack.core.kernels import compiled
from survtrack.core.splits import group_codes
from survtrack.models.fine_gray.likelihood import LingeringSets, Scan, SubdistributionLikelihood, expected_events
from survtrack.stats.kaplan_meier import RiskTable


def score_variance(
    likelihood: SubdistributionLikelihood, scan: Scan, exits: RiskTable, is_censored: Flags, groups: Array | None
) -> Floats:
    """The middle of the sandwich: the sum of squares of each subject's, or group's, effect on the score."""
    sets = likelihood.sets
    before, after, hazard_after = _running_means(sets, scan.faced, scan.means)
    expected = expected_events(sets, scan.risk, scan.faced)
    effects = _direct_effects(sets, likelihood.x, scan.risk, scan.means, expected, before, after)
    counts = (exits.slot, exits.at_risk, exits.censored, is_censored)
    _add_censoring_effects(effects, sets, likelihood.x, scan.risk, after, hazard_after, *counts)
    if groups is not None:
        codes = group_codes(len(effects), groups)
        effects = np.column_stack([np.bincount(codes, column) for column in effects.T])
    return effects.T @ effects


@compiled(error_model="numpy")
def _running_means(sets: LingeringSets, faced: Floats, means: Floats) -> tuple[Floats, Floats, Floats]:
    """The sum of mean x dH before each event time; and from it on, the sums of G mean x dH and of G dH."""
    n_times, p = means.shape
    before = np.zeros((n_times + 1, p))
    after = np.zeros((n_times + 1, p))
    hazard_after = np.zeros(n_times + 1)
    for t in range(n_times):
        step = sets.events[t] / faced[t]
        for j in range(p):
            before[t + 1, j] = before[t, j] + step * means[t, j]
    for t in range(n_times - 1, -1, -1):
        step = sets.followed[t] * sets.events[t] / faced[t]
        hazard_after[t] = hazard_after[t + 1] + step
        for j in range(p):
            after[t, j] = after[t + 1, j] + step * means[t, j]
    return before, after, hazard_after


@compiled()
def _direct_effects(
    sets: LingeringSets, x: Floats, risk: Floats, means: Floats, expected: Floats, before: Floats, after: Floats
) -> Floats:
    """Score residuals: the integral of x less the risk set's mean, over events seen less events expected."""
    effects = np.empty_like(x)
    for i in range(len(x)):
        t = sets.passed[i]
        for j in range(x.shape[1]):
            effects[i, j] = risk[i] * (before[t, j] + sets.lingering[i] * after[t, j]) - expected[i] * x[i, j]
        if sets.own_events[i]:
            for j in range(x.shape[1]):
                effects[i, j] += sets.own_events[i] * (x[i, j] - means[t - 1, j])
    return effects


@compiled(error_model="numpy")
def _add_censoring_effects(
    effects: Floats,
    sets: LingeringSets,
    x: Floats,
    risk: Floats,
    after: Floats,
    hazard_after: Floats,
    slot: Integers,
    at_risk: Floats,
    censored: Floats,
    is_censored: Flags,
) -> None:
    """The integral of q(u) / at_risk(u) over censorings seen less censorings expected.

    A censoring at u lightens everyone who already lingers, and q(u) is what they take from the score from u on.
    """
    n, p = x.shape
    total = 0.0
    sums = np.zeros(p)
    per_censoring = np.zeros(p)
    expected = np.zeros(p)
    for i in range(n):
        u = slot[i]
        if censored[u] and (i == 0 or slot[i - 1] != u):
            t = sets.passed[i - 1] if i else 0
            for j in range(p):
                per_censoring[j] = (sums[j] * hazard_after[t] - total * after[t, j]) / at_risk[u]
                expected[j] += per_censoring[j] * censored[u] / at_risk[u]
        kept = risk[i] * sets.lingering[i]
        total += kept
        for j in range(p):
            sums[j] += kept * x[i, j]
            effects[i, j] += sets.weights[i] * (is_censored[i] * per_censoring[j] - expected[j])
