"""The histories that could have led to what was seen of each subject."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.outcome import Outcome

_FEW_NODES = 8
_MANY_NODES = 16
# A gap is long if it is over this share of the cohort's whole follow-up.
_LONG_GAP = 1 / 4


@dataclass(frozen=True, eq=False)
class Stays:
    """For each path, its time at risk of one transition, and the places of the paths that ended in it."""

    start: Floats
    stop: Floats
    moved: Integers


@dataclass(frozen=True, eq=False)
class Paths:
    """A path is an onset at one node of a Gauss-Legendre rule over the subject's gap, or no onset at all.

    Each subject has `counts` paths in a row, from `first` on. `stays` follow the three transitions.
    """

    counts: Integers
    first: Integers
    log_weight: Floats
    stays: tuple[Stays, Stays, Stays]

    @classmethod
    def of(cls, y: Outcome, span: float) -> Self:
        """`span` is the length of the whole cohort's follow-up."""
        end, died = y.deaths
        gap = y.undiagnosed_until - y.left
        is_long = gap > _LONG_GAP * span
        from_zero = y.left == 0
        rules = [
            (y.exact, np.zeros(1), np.ones(1)),
            ((gap > 0) & ~from_zero & ~is_long, *_rule(_FEW_NODES)),
            ((gap > 0) & ~from_zero & is_long, *_rule(_MANY_NODES)),
            # A hazard may be infinite at time 0, so the nodes crowd there.
            ((gap > 0) & from_zero, *_rule(_MANY_NODES, power=3)),
        ]
        well = np.flatnonzero(~y.event)
        parts = [(well, end[well], np.ones(len(well)))]
        for applies, nodes, weights in rules:
            rows = np.flatnonzero(applies)
            onsets = y.left[rows, None] + np.outer(gap[rows], nodes)
            lengths = np.where(y.exact[rows], 1.0, gap[rows])
            parts.append((np.repeat(rows, len(nodes)), onsets.ravel(), np.outer(lengths, weights).ravel()))
        owners, exits, weights = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(owners, kind="stable")
        owner = owners[order]
        well_until = exits[order]
        fell_ill = order >= len(well)
        entry = y.entries[owner]
        stays = (
            Stays(entry, well_until, np.flatnonzero(fell_ill)),
            Stays(entry, well_until, np.flatnonzero(died[owner] & ~fell_ill)),
            Stays(well_until, end[owner], np.flatnonzero(died[owner] & fell_ill)),
        )
        counts = np.bincount(owner)
        return cls(counts, counts.cumsum() - counts, np.log(weights[order]), stays)

    def total(self, values: Floats) -> Floats:
        """For each subject, the sum over its paths, which lie along the last axis."""
        return np.add.reduceat(values, self.first, axis=-1)

    def spread(self, values: Floats) -> Floats:
        """For each path, its subject's value."""
        return np.repeat(values, self.counts, axis=-1)

    def log_total(self, logs: Floats) -> Floats:
        """For each subject, the logarithm of the sum of its paths' exp(`logs`)."""
        top = np.maximum.reduceat(logs, self.first)
        return top + np.log(self.total(np.exp(logs - self.spread(top))))


def _rule(count: int, power: int = 1) -> tuple[Floats, Floats]:
    """Nodes and weights on (0, 1), for an integral taken over the `power`-th root of time."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    roots = (nodes + 1) / 2
    return roots**power, weights / 2 * power * roots ** (power - 1)
