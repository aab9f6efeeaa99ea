"""The chance of each history of illness and death, with hazards that are level between the times of a grid."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import exprel

from survtrack.core.arrays import Floats, as_weights
from survtrack.core.errors import UndefinedScoreError
from survtrack.core.outcome import Outcome
from survtrack.metrics.curves import Curves, along_lines
from survtrack.metrics.shares import Shares
from survtrack.stats.illness.no_covariates import NO_COLUMNS, without_covariates

# No bin is wider than the grid over this many. An exact time counts as a window of that width.
FEWEST_BINS = 16
# Survival is 1 less the incidences, so below this it is rounding error.
_LEAST_SURVIVAL = 1e-12


@dataclass(frozen=True, eq=False)
class BinnedIllness:
    """A subject's chance is that of its history with an onset on the grid, plus that of its history without one.

    The two are multiplied by the columns of `kept`, which say how well each fits the rest of what was seen. Whoever
    outlives the grid is cut at its end. If its state is unknown then, every model gets the same tail, that of the
    model with no covariates.

    A death keeps its own time. Visits stop at death, so to spread it over its bin would overstate the time at risk.
    """

    grid: Floats
    y: Outcome
    kept: Floats

    @classmethod
    def of(cls, y: Outcome, grid: Floats, weights: Floats | None = None) -> Self:
        end = grid[-1]
        may_be_well = y.right > end
        binned = cls(grid, y, np.column_stack((np.ones(len(y)), may_be_well)))
        crosses = (y.left < end) & (y.undiagnosed_until > end)
        if crosses.any():
            fit = without_covariates(y, weights)
            hazards = np.array([fit.transitions.cumulative_hazard(k, NO_COLUMNS, grid) for k in range(3)])
            curves = Curves.of_transitions(hazards, grid, grid)[np.zeros(crosses.sum(), int)]
            before = binned[crosses]._ill_and_well(curves)
            ill = Shares(y, grid[-1:], as_weights(weights, len(y))).values[crosses]
            # By Bayes' rule, a state's chance given everything over its chance beforehand is in proportion to the tail.
            tails = np.hstack((ill, 1 - ill)) / np.maximum(before, 1e-200)
            binned.kept[crosses] = tails / tails.max(axis=1, keepdims=True)
        return binned

    def probabilities(self, curves: Curves) -> Floats:
        """From each subject's curves at the grid's times."""
        chances = (self.kept * self._ill_and_well(curves)).sum(axis=1)
        chances[self.chances_of_entry(curves) < 2 * _LEAST_SURVIVAL] = 0.0
        return np.where(self.y.entries >= self.grid[-1], 1.0, chances)

    def chances_of_entry(self, curves: Curves) -> Floats:
        return np.exp(-along_lines(_hazard_when_well(curves), self.grid, self.y.entries[:, None])[:, 0])

    def _ill_and_well(self, curves: Curves) -> Floats:
        if curves.incidences is None or curves.after_onset is None:
            raise UndefinedScoreError("it needs the hazard of death after illness")
        y = self.y
        grid = self.grid
        end, died = y.deaths
        when_well = _hazard_when_well(curves)
        when_ill = curves.after_onset
        rises = np.maximum(np.diff(curves.incidences), 1e-300)
        steps = rises / rises.sum(axis=1, keepdims=True) * np.diff(when_well)[:, None]
        window = (grid[-1] - grid[0]) / FEWEST_BINS
        onset_rate, death_rate = steps.swapaxes(0, 1) / np.diff(grid)
        on_entry, at_end = along_lines(when_well, grid, np.column_stack((y.entries, end))).T

        # The log chance of staying well up to each of these times, and then of living to the end when ill.
        onsets = np.clip(grid, y.left[:, None], y.undiagnosed_until[:, None])
        logs = on_entry[:, None] - along_lines(when_well, grid, onsets)
        logs += along_lines(when_ill, grid, onsets) - along_lines(when_ill, grid, end[:, None])
        # It is straight within a bin, so the integral has a closed form.
        means = np.exp(np.maximum(logs[:, 1:], logs[:, :-1])) * exprel(-np.abs(np.diff(logs)))
        ill = (onset_rate * np.diff(onsets) * means).sum(axis=1)
        at_onset = window * self._in_bin_of(y.left, onset_rate) * np.exp(logs[:, 0])
        ill = np.where(y.exact & (y.left <= grid[-1]), at_onset, ill)

        deaths = [self._in_bin_of(end, rate) for rate in (np.diff(when_ill) / np.diff(grid), death_rate)]
        factors = np.where(died & (end <= grid[-1]), window * np.array(deaths), 1.0)
        return np.column_stack((ill, np.exp(on_entry - at_end))) * factors.T

    def _in_bin_of(self, times: Floats, values: Floats) -> Floats:
        own_bin = np.clip(np.searchsorted(self.grid, times) - 1, 0, len(self.grid) - 2)
        return values[np.arange(len(times)), own_bin]

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, y=self.y[rows], kept=self.kept[rows])


def _hazard_when_well(curves: Curves) -> Floats:
    return -np.log(np.maximum(curves.survival, _LEAST_SURVIVAL))
