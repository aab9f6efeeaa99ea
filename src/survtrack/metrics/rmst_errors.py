"""Errors of the RMST, averaged over the study's taus: against the truth in a simulation, and else pseudo-values."""

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.metrics.metric import Metric
from survtrack.metrics.predictions import Part, Predictions
from survtrack.metrics.truth import Measured, Truth


def _errors(truth: Truth, rows: Integers, predicted: Predictions) -> Floats:
    return predicted.rmst_at(truth.timeline.taus) - truth.rmst_targets[rows]


def _mae(truth: Truth, rows: Integers, predicted: Predictions) -> Measured:
    return truth.mean(rows, np.abs(_errors(truth, rows, predicted)).mean(axis=1))


def _mse(truth: Truth, rows: Integers, predicted: Predictions) -> Measured:
    return truth.mean(rows, np.square(_errors(truth, rows, predicted)).mean(axis=1))


MAE = Metric("mae", "RMST MAE", higher_is_better=False, needs=Part.RMST, compute=_mae, bounds=(0.0, np.inf))
MSE = Metric("mse", "RMST MSE", higher_is_better=False, needs=Part.RMST, compute=_mse, bounds=(0.0, np.inf))
