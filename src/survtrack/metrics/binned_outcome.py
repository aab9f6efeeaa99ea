"""Outcomes on a coarse grid of times, so that step curves and smooth ones compete fairly for their likelihood."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.outcome import Outcome
from survtrack.core.times.horizons import thick_follow_up
from survtrack.metrics.binned_illness import FEWEST_BINS, BinnedIllness
from survtrack.metrics.curves import Curves, along_lines
from survtrack.stats.npmle import npmle

PROBABILITY_FLOOR = 1e-6
_MOST_BINS = 10
_EVENTS_PER_BIN = 20


def has_smooth_marginal(y: Outcome) -> bool:
    """Where the likelihood ranks models, steps predict so badly that the model with no covariates must be smooth."""
    return y.has_intervals or (y.entry is not None and y.has_time_at_risk)


def scoring_grid(y: Outcome) -> Floats:
    """The bins of the reported log-likelihood.

    Beside Kaplan-Meier they are few, or a smooth model of pure noise would gain by evening out its steps.
    """
    return likelihood_grid(y) if has_smooth_marginal(y) else likelihood_grid(y, _MOST_BINS // 2, _EVENTS_PER_BIN * 2)


def likelihood_grid(y: Outcome, most_bins: int = _MOST_BINS, events_per_bin: int = _EVENTS_PER_BIN) -> Floats:
    """Bin edges with about as many events in each bin.

    They end while follow-up is still thick. Later, a curve rests on a few subjects, and a score would reward the shape
    of its tail.
    """
    end = thick_follow_up(y)
    times = y.midpoint[y.event | y.had_competing] if y.end is None else y.event_times
    events = times[times < end]
    bins = int(np.clip(len(events) // events_per_bin, 2, most_bins))
    inner = np.quantile(events, np.linspace(0, 1, bins + 1)[1:-1], method="lower") if len(events) else ()
    edges = np.unique([y.origin, *inner, end])
    return edges if y.end is None else _split_wide_bins(edges)


def _split_wide_bins(edges: Floats) -> Floats:
    """For illness and death, where hazards are taken as level within a bin, though they climb steeply with age."""
    pieces = np.ceil(FEWEST_BINS * np.diff(edges) / np.ptp(edges)).astype(int)
    return np.interp(np.arange(pieces.sum() + 1), np.append(0, pieces.cumsum()), edges)


@dataclass(frozen=True, eq=False)
class BinnedOutcome:
    """`bounds` has each subject's entry, left and right. Its chance is (S(left) - kept S(right)) / S(entry).

    An exact event counts as its bin, and the first bin holds any event at its lower edge. Whoever outlives the grid is
    censored at its end. For an interval that crosses the end, every model gets the same tail, the NPMLE's.
    Where causes compete, an event's chance is instead the rise in the incidence of its own `cause`.
    """

    grid: Floats
    bounds: Floats
    kept: Floats
    cause: Integers

    @classmethod
    def of(cls, y: Outcome, grid: Floats, weights: Floats | None = None) -> Self | BinnedIllness:
        if y.end is not None:
            return BinnedIllness.of(y, grid, weights)
        cause = np.zeros(len(y), np.int64) if y.competing is None else y.competing
        y = y.of_any_cause
        end = grid[-1]
        entry = y.entries
        own_bin = np.clip(np.searchsorted(grid, y.left) - 1, 0, len(grid) - 2)
        is_binned = y.exact & (y.left <= end)
        left = np.where(is_binned, np.maximum(grid[own_bin], entry), y.left)
        right = np.where(is_binned, grid[own_bin + 1], y.right)
        kept = (right <= end).astype(float)
        crosses = y.event & (left < end) & (right > end)
        if crosses.any():
            survival = npmle(y, weights).survival
            kept[crosses] = survival(right[crosses]) / max(survival([end])[0], np.finfo(float).tiny)
        return cls(grid, np.column_stack((entry, left, right)), kept, cause)

    def probabilities(self, curves: Curves) -> Floats:
        """From each subject's curve at the grid's times, joined by straight lines."""
        on_entry, at_left, at_right = self._read(curves.survival).T
        chance = at_left - self.kept * at_right
        if curves.incidences is not None:
            _, before, after = self._read(1 - curves.incidences[np.arange(len(chance)), self.cause]).T
            chance = np.where(self.kept > 0, before - after, chance)
        chance /= np.maximum(on_entry, np.finfo(float).tiny)
        return np.where(self.bounds[:, 0] >= self.grid[-1], 1.0, chance)

    def chances_of_entry(self, curves: Curves) -> Floats:
        return self._read(curves.survival)[:, 0]

    def _read(self, survival: Floats) -> Floats:
        curves = np.column_stack((np.ones(len(survival)), survival[:, 1:]))
        return along_lines(curves, self.grid, self.bounds)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.grid, self.bounds[rows], self.kept[rows], self.cause[rows])
