"""The held-out log-likelihood, on one coarse grid so that step curves and smooth ones compete fairly."""

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.outcome import Outcome
from survtrack.metrics.metric import Metric
from survtrack.metrics.predictions import Part, Predictions
from survtrack.metrics.truth import Truth

PROBABILITY_FLOOR = 1e-6
_MOST_BINS = 10
_EVENTS_PER_BIN = 20


def likelihood_grid(y: Outcome) -> Floats:
    """Bin edges from the start of observation to its end, with about as many events in each bin."""
    events = y.midpoint[y.event]
    bins = int(np.clip(len(events) // _EVENTS_PER_BIN, 2, _MOST_BINS))
    inner = np.quantile(events, np.linspace(0, 1, bins + 1)[1:-1], method="lower")
    return np.unique([y.origin, *inner, y.follow_up])


def outcome_probabilities(y: Outcome, survival: Floats, grid: Floats) -> Floats:
    """Each subject's (S(left) - S(right)) / S(entry), from curves at `grid` joined by straight lines.

    An exact event counts as its bin. The first bin holds any event at its lower edge.
    """
    curves = np.column_stack((np.ones(len(y)), survival[:, 1:]))
    rows = np.arange(len(y))

    def bin_of(times: Floats) -> np.ndarray:
        return np.clip(np.searchsorted(grid, times) - 1, 0, len(grid) - 2)

    def at(times: Floats) -> Floats:
        j = bin_of(times)
        share = np.clip((times - grid[j]) / (grid[j + 1] - grid[j]), 0, 1)
        return curves[rows, j] * (1 - share) + curves[rows, j + 1] * share

    entry = np.zeros(len(y)) if y.entry is None else y.entry
    own_bin = bin_of(y.left)
    left = np.where(y.exact, np.maximum(grid[own_bin], entry), y.left)
    right = np.where(y.exact, grid[own_bin + 1], y.right)
    return (at(left) - np.where(y.event, at(right), 0.0)) / np.maximum(at(entry), np.finfo(float).tiny)


def mean_log_likelihood(probabilities: Floats) -> float:
    return float(np.log(np.maximum(probabilities, PROBABILITY_FLOOR)).mean())


def _probabilities_of_rows(truth: Truth, rows: Integers, predicted: Predictions) -> Floats:
    grid = truth.timeline.likelihood_grid
    return outcome_probabilities(truth.outcome[rows], predicted.survival_at(grid), grid)


def _log_likelihood_of_rows(truth: Truth, rows: Integers, predicted: Predictions) -> float:
    return mean_log_likelihood(_probabilities_of_rows(truth, rows, predicted))


def _floored_among_rows(truth: Truth, rows: Integers, predicted: Predictions) -> float:
    return float((_probabilities_of_rows(truth, rows, predicted) < PROBABILITY_FLOOR).sum())


LOG_LIKELIHOOD = Metric(
    "log_likelihood",
    "Log-likelihood",
    higher_is_better=True,
    needs=Part.SURVIVAL,
    compute=_log_likelihood_of_rows,
    bounds=(-np.inf, 0.0),
)
# Recorded beside the scores, but no measure of skill.
FLOORED_ROWS = Metric(
    "floored_rows",
    "Floored rows",
    higher_is_better=False,
    needs=Part.SURVIVAL,
    compute=_floored_among_rows,
    bounds=(0.0, np.inf),
)
