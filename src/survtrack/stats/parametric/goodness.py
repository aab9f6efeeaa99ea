"""Tests of fit for censored times, with p-values from a parametric bootstrap."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome
from survtrack.stats.kaplan_meier import RiskTable, censoring_curve, risk_table
from survtrack.stats.parametric.distribution import Distribution
from survtrack.stats.parametric.fitting import Location, ParametricFit, fit_family
from survtrack.stats.parametric.rounding import Rounding

TESTS = ("Kolmogorov-Smirnov", "Anderson-Darling", "Chi-square")

_MOST_CELLS = 10
_EVENTS_PER_CELL = 10
_LEAST_FOLLOWED = 0.2


@dataclass(frozen=True)
class Hypothesis:
    """That times come from `family`, and were recorded with `rounding`."""

    family: str
    location: Location = 0.0
    rounding: Rounding = Rounding()  # noqa: RUF009

    def fit(self, y: Outcome) -> ParametricFit:
        if y.has_intervals or y.entry is not None:
            return fit_family(self.family, self.rounding.widened(y), location=self.location)
        # Tied rows are fitted once, with their count as the weight.
        table = risk_table(y)
        counts = np.append(table.events, table.censored)
        times = np.tile(table.times, 2)
        merged = Outcome(times, np.append(table.times, np.full(len(table.times), np.inf)))[counts > 0]
        return fit_family(self.family, self.rounding.widened(merged), None, counts[counts > 0], self.location)

    def statistics(self, y: Outcome) -> Floats:
        """The three distances between the data and their own fit."""
        fitted = self.fit(y).distribution()
        table = risk_table(y)
        return np.array([*self._curve_distances(fitted, table), self._chi_square(fitted, table)])

    def _curve_distances(self, fitted: Distribution, table: RiskTable) -> tuple[float, float]:
        """Kaplan-Meier against the fit: the largest gap, and n times the integral of gap^2 / (F S) dF.

        Both stop where censoring has taken four in five, since the noise beyond would drown the rest.
        """
        after = 1 - np.cumprod(1 - table.events / table.at_risk)
        before = np.append(0.0, after[:-1])
        shown = table.at_risk >= _LEAST_FOLLOWED * table.at_risk[0] * (1 - before)
        before = before[shown]
        after = after[shown]
        latest = self.rounding.latest(table.times[shown])
        cdf = fitted.cdf(latest)
        cdf_before = fitted.cdf(np.maximum(latest - self.rounding.step, 0.0))
        largest = max(np.abs(after - cdf).max(), np.abs(before - cdf_before).max())
        # Kaplan-Meier is flat between steps, and for ever once it reaches 1. It crosses a rounded step evenly.
        level = np.append(before, 1.0)
        end = 1.0 if after[-1] == 1 else cdf[-1]
        low, high = np.clip([np.append(0.0, cdf), np.append(cdf_before, end)], 1e-12, 1 - 1e-12)
        flat = level**2 * np.log(high / low) - (1 - level) ** 2 * np.log((1 - high) / (1 - low)) - (high - low)
        middle = (high[:-1] + low[1:]) / 2
        crossing = ((before + after) / 2 - middle) ** 2 / (middle * (1 - middle)) * (cdf - cdf_before)
        return largest, table.at_risk[0] * (flat.sum() + crossing.sum())

    def _chi_square(self, fitted: Distribution, table: RiskTable) -> float:
        """Events against the hazard that subjects lived through, in cells with about as many events each."""
        events = table.events.cumsum()
        n_cells = int(np.clip(events[-1] // _EVENTS_PER_CELL, 3, _MOST_CELLS))
        last = np.unique([*np.searchsorted(events, events[-1] * np.arange(1, n_cells) / n_cells), len(events) - 1])
        leaving = table.events + table.censored
        # A step's middle can lie past a bounded support. Within a step, one lives through a hazard of 1 at most.
        earliest = np.maximum(self.rounding.latest(table.times) - self.rounding.step, 0.0)
        own = np.minimum(
            fitted.cumulative_hazard(self.rounding.middle(table.times)), fitted.cumulative_hazard(earliest) + 1
        )
        at_edge = fitted.cumulative_hazard(self.rounding.latest(table.times[last]))
        staying = (table.at_risk - leaving)[last]
        exposure = (leaving * own).cumsum()[last] + staying * np.minimum(at_edge, own[last] + 1)
        observed = np.diff(events[last], prepend=0.0)
        expected = np.diff(exposure, prepend=0.0)
        return float((np.square(observed - expected) / np.maximum(expected, 1e-12)).sum())


def goodness_of_fit(y: Outcome, hypothesis: Hypothesis, resamples: int = 199, seed: int = 0) -> pd.DataFrame:
    """Each resample is drawn from the fit, censored and rounded as the data were, and fitted afresh."""
    if y.has_intervals or y.entry is not None:
        raise InputError("Tests of fit do not take interval-censored outcomes or delayed entry.")
    fitted = hypothesis.fit(y).distribution()
    observed = hypothesis.statistics(y)
    rng = np.random.default_rng(seed)
    rounding = hypothesis.rounding
    censoring = censoring_curve(y)
    # The censored keep their own time. The others draw one from the censoring curve, beyond their event.
    still_followed = np.append(1.0, censoring.after)[np.searchsorted(censoring.right, y.left)]
    possible_ends = np.append(censoring.right, np.inf)
    as_far = np.zeros(len(TESTS))
    usable = 0
    for _ in range(resamples):
        drawn = possible_ends[np.searchsorted(-censoring.after, -still_followed * rng.random(len(y)))]
        ends = np.where(y.event, drawn, y.left)
        times = fitted.time_at(rng.exponential(size=len(y)))
        event = times <= rounding.middle(ends)
        seen = rounding.recorded(np.minimum(times, rounding.middle(ends)))
        if event.any() and seen.any():
            as_far += hypothesis.statistics(Outcome(seen, np.where(event, seen, np.inf))) >= observed
            usable += 1
    return pd.DataFrame({"test": TESTS, "statistic": observed, "p": (as_far + 1) / (usable + 1)})
