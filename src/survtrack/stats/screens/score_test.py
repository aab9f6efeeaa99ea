"""The generalised score test of many columns at once, each against one null model, for every censoring type."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, stats

from survtrack.core.arrays import Array, Floats, Integers
from survtrack.core.splits import group_codes
from survtrack.stats.screens.sieve import NullFit, Sieve

_BLOCK_CELLS = 100_000
# A column whose information is all but explained by the null model's has none of its own.
_LEAST_SHARE = 1e-6
# The forward screen lets in this many columns of noise, on average, after its first.
_FALSE_PICKS = 0.3
_SHORTLIST = 2000


@dataclass(frozen=True, eq=False)
class ScoreTests:
    """Each column's chi-squared statistic for a linear effect, and what a bend, sqrt(1 + x^2), adds to it.

    `freedom` counts those of the two that the column can show: one with two values has no bend.
    """

    linear: Floats
    bend: Floats
    freedom: Integers

    @property
    def statistic(self) -> Floats:
        return self.linear + self.bend

    @property
    def p_values(self) -> Floats:
        return stats.chi2.sf(self.statistic, np.maximum(self.freedom, 1))

    @property
    def evidence(self) -> Floats:
        """-2 log p, which for two degrees of freedom is the statistic itself."""
        one_degree = -2 * (stats.norm.logsf(np.sqrt(self.statistic)) + np.log(2))
        return np.where(self.freedom == 2, self.statistic, one_degree)


def score_tests(null: NullFit, x: Floats, nonlinear: bool = False, groups: Array | None = None) -> ScoreTests:
    """U^2 over the column's information net of the null's parameters. `x` should be centred and scaled.

    With `groups`, the variance is that of the groups' summed scores, so correlated rows do not count twice.
    """
    n, p = x.shape
    members = None if groups is None else sparse.csr_array((np.ones(n), (group_codes(n, groups), np.arange(n))))
    width = max(_BLOCK_CELLS // n, 8)
    blocks = [_block(null, np.ascontiguousarray(x[:, j : j + width]), nonlinear, members) for j in range(0, p, width)]
    return ScoreTests(*map(np.concatenate, zip(*blocks, strict=True)))


def forward_screen(sieve: Sieve, z: Floats, x: Floats, most: int, groups: Array | None = None) -> Integers:
    """Columns of `x` in their order of entry, each the best by the nonlinear test given `z` and those before it.

    After the first, a column needs -2 log p above 2 log(columns / 0.3). Only the 2,000 best on their own are tried.
    """
    needed = 2 * np.log(x.shape[1] / _FALSE_PICKS)
    shortlist = np.argsort(-score_tests(sieve.fit(z), x, True, groups).evidence, kind="stable")[:_SHORTLIST]
    x = x.take(shortlist, axis=1)
    chosen = [0]
    while len(chosen) < min(most, len(shortlist)):
        null = sieve.fit(np.hstack((z, x[:, chosen], _bent(x[:, chosen]))))
        evidence = score_tests(null, x, True, groups).evidence
        evidence[chosen] = -1.0
        if evidence.max() < needed:
            break
        chosen.append(int(evidence.argmax()))
    return shortlist[chosen]


def _bent(x: Floats) -> Floats:
    return np.sqrt(1 + x * x)


def _block(null: NullFit, x: Floats, nonlinear: bool, members: sparse.csr_array | None) -> tuple[Array, ...]:
    terms = [x, _bent(x)] if nonlinear else [x]
    crosses = [null.cross.T @ term for term in terms]
    slopes = [null.covariance @ cross for cross in crosses]
    if members is not None:
        sums = [members @ (null.residual[:, None] * t - null.scores @ s) for t, s in zip(terms, slopes, strict=True)]

    def variance(i: int, j: int) -> tuple[Floats, Floats]:
        """Net of the null's parameters, and gross."""
        gross = null.curvature @ (terms[i] * terms[j])
        net = gross - (crosses[i] * slopes[j]).sum(axis=0) if members is None else (sums[i] * sums[j]).sum(axis=0)
        return net, gross

    def usable(net: Floats, gross: Floats) -> Floats:
        return np.where(net > _LEAST_SHARE * np.abs(gross) + 1e-12, net, np.inf)

    u = null.residual @ x
    v = usable(*variance(0, 0))
    if not nonlinear:
        return u * u / v, np.zeros(len(u)), np.isfinite(v).astype(np.int64)
    shared = variance(0, 1)[0]
    (net, gross) = variance(1, 1)
    u_bend = null.residual @ terms[1] - shared / v * u
    v_bend = usable(net - shared**2 / v, gross)
    return u * u / v, u_bend**2 / v_bend, np.isfinite(v).astype(np.int64) + np.isfinite(v_bend)
