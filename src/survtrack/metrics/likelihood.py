"""The held-out log-likelihood."""

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.metrics.binned_outcome import PROBABILITY_FLOOR
from survtrack.metrics.metric import Metric
from survtrack.metrics.predictions import Part, Predictions
from survtrack.metrics.truth import Measured, Truth


def _probabilities(truth: Truth, rows: Integers, predicted: Predictions) -> Floats:
    return truth.binned[rows].probabilities(predicted.curves.at(truth.timeline.likelihood_grid))


def _log_likelihood(truth: Truth, rows: Integers, predicted: Predictions) -> Measured:
    return truth.mean(rows, np.log(np.maximum(_probabilities(truth, rows, predicted), PROBABILITY_FLOOR)))


def _floored_rows(truth: Truth, rows: Integers, predicted: Predictions) -> Measured:
    count = (_probabilities(truth, rows, predicted) < PROBABILITY_FLOOR).sum()
    return Measured(float(count), lambda: np.zeros(len(truth.outcome)))


LOG_LIKELIHOOD = Metric(
    "log_likelihood",
    "Log-likelihood",
    higher_is_better=True,
    needs=Part.SURVIVAL,
    compute=_log_likelihood,
    bounds=(-np.inf, 0.0),
)
# Recorded beside the scores, but no measure of skill.
FLOORED_ROWS = Metric(
    "floored_rows",
    "Floored rows",
    higher_is_better=False,
    needs=Part.SURVIVAL,
    compute=_floored_rows,
    bounds=(0.0, np.inf),
)
