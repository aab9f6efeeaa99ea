"""The Brier score at fixed times, its integral, and its gain over no covariates."""

from functools import partial

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.errors import UndefinedScoreError
from survtrack.metrics.metric import Metric
from survtrack.metrics.predictions import Part, Predictions
from survtrack.metrics.status import Status
from survtrack.metrics.truth import Measured, Truth


def brier_scores(status: Status, survival: Floats, weights: Floats | None = None) -> Floats:
    """At each time, the weighted mean squared error of the predicted chance of being event-free."""
    return np.average(np.add(*_errors(status, survival)), axis=0, weights=weights)


def brier_at(time: float) -> Metric:
    compute = partial(_brier, times=np.array([time]))
    return Metric("brier", "Brier score", higher_is_better=False, needs=Part.SURVIVAL, compute=compute)


def scaled_brier_at(time: float) -> Metric:
    """1 less the Brier score over that of giving everyone the cohort's own risk."""
    compute = partial(_scaled_brier, times=np.array([time]))
    return Metric(
        "scaled_brier", "Scaled Brier", higher_is_better=True, needs=Part.SURVIVAL, compute=compute, bounds=(-np.inf, 1)
    )


def _errors(status: Status, survival: Floats) -> tuple[Floats, Floats]:
    return status.case * survival**2, status.control * (1 - survival) ** 2


def _averaged(truth: Truth, rows: Integers, survival: Floats, times: Floats) -> Measured:
    """Over `times`, by the trapezoid rule."""
    status = truth.status(times)
    widths = np.convolve(np.diff(times), [1, 1]) if len(times) > 1 else np.ones(1)
    widths = widths / widths.sum()
    of_cases, of_controls = _errors(status[rows], survival)
    mean = truth.mean(rows, (of_cases + of_controls) @ widths)

    def influence() -> Floats:
        parts = np.outer(truth.shares(rows), widths)
        return mean.influence() + status.influence(rows, parts * of_cases, parts * of_controls)

    return Measured(mean.value, influence)


def _brier(truth: Truth, rows: Integers, predicted: Predictions, times: Floats) -> Measured:
    return _averaged(truth, rows, truth.spared(rows, predicted, times), times)


def _scaled_brier(truth: Truth, rows: Integers, predicted: Predictions, times: Floats) -> Measured:
    own = _brier(truth, rows, predicted, times)
    risk = np.average(truth.status(times).case, axis=0, weights=truth.weights)
    flat = _averaged(truth, rows, np.tile(1 - risk, (len(rows), 1)), times)
    if flat.value < 1e-12:
        raise UndefinedScoreError("everyone has the same status by then")
    ratio = own.value / flat.value
    return Measured(1 - ratio, lambda: (ratio * flat.influence() - own.influence()) / flat.value)


def _ibs(truth: Truth, rows: Integers, predicted: Predictions) -> Measured:
    return _brier(truth, rows, predicted, truth.timeline.brier_times)


IBS = Metric("ibs", "IBS", higher_is_better=False, needs=Part.SURVIVAL, compute=_ibs)
