"""Simulated illness and death, with known true risks."""

import numpy as np
import pandas as pd
from scipy.integrate import cumulative_trapezoid

from survtrack.core.outcome import Outcome
from survtrack.metrics.curves import Curves

# Gompertz hazards, rate x exp(growth x time), of illness, death without it and death after it. No model has this form.
RATES = np.array([0.03, 0.03, 0.2])
GROWTHS = np.array([0.1, 0.08, 0.05])
# Each transition's log hazard ratios for x0 and x1. The column x2 is noise.
EFFECTS = np.array([[0.7, 0.0], [0.0, 0.5], [0.3, 0.4]])


def simulate_illness(n=600, seed=0, *, entry=False, effect=1.0, gap=3.0) -> tuple[pd.DataFrame, Outcome]:
    """Visits come about every `gap` years, and follow-up lasts 8 to 16. With `entry`, subjects join up to year 8."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x0": rng.normal(size=n), "x1": rng.integers(2, size=n) * 1.0, "x2": rng.normal(size=n)})
    rates = _rates(X, effect)
    start = rng.uniform(0, 8, n) if entry else np.zeros(n)

    def next_event(transition, after):
        growth = GROWTHS[transition]
        return np.log(np.exp(growth * after) + growth * rng.exponential(size=n) / rates[transition]) / growth

    onset = next_event(0, start)
    death = next_event(1, start)
    is_ill = onset < death
    death = np.where(is_ill, next_event(2, onset), death)
    onset = np.where(is_ill, onset, np.inf)
    end = np.minimum(death, start + rng.uniform(8, 16, n))
    waits = gap * rng.uniform(0.7, 1.3, (n, int(16 / (0.7 * gap)) + 1))
    visits = start[:, None] + np.pad(waits.cumsum(axis=1), ((0, 0), (1, 0)))
    is_made = visits <= end[:, None]
    left = np.where(is_made & (visits < onset[:, None]), visits, 0.0).max(axis=1)
    right = np.where(is_made & (visits >= onset[:, None]), visits, np.inf).min(axis=1)
    return X, Outcome.illness_death(left, right, end, end == death, start, unit="years")


def true_illness_curves(X, times, *, effect=1.0) -> Curves:
    """For subjects who are well at time 0, by the trapezoid rule on a fine grid that holds `times`."""
    times = np.asarray(times, float)
    grid = np.union1d(np.linspace(0, times.max(), 801), times)
    hazards = _rates(X, effect)[:, :, None] * np.exp(GROWTHS[:, None, None] * grid)
    cumulative = (hazards - hazards[:, :, :1]) / GROWTHS[:, None, None]
    well = np.exp(-cumulative[0] - cumulative[1])
    incidences = cumulative_trapezoid(well * hazards[:2], grid, initial=0).swapaxes(0, 1)
    return Curves(grid, well, incidences, cumulative[2]).at(times)


def true_illness_risk(X, times, *, effect=1.0) -> np.ndarray:
    """(subjects, times): the chance of falling ill by each time."""
    return true_illness_curves(X, times, effect=effect).incidences[:, 0]


def _rates(X, effect):
    return RATES[:, None] * np.exp(effect * EFFECTS @ X[["x0", "x1"]].to_numpy().T)
