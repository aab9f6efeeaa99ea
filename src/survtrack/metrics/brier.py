"""The Brier score at fixed times, and its integral."""

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.metrics.metric import Metric
from survtrack.metrics.predictions import Part, Predictions
from survtrack.metrics.status import Status
from survtrack.metrics.truth import Truth


def brier_scores(status: Status, survival: Floats) -> Floats:
    """At each time, the weighted mean squared error of the predicted chance of being event-free."""
    return np.mean(status.case * survival**2 + status.control * (1 - survival) ** 2, axis=0)


def integrated_brier_score(status: Status, survival: Floats, times: Floats) -> float:
    return float(np.trapezoid(brier_scores(status, survival), times) / (times[-1] - times[0]))


def _ibs_of_rows(truth: Truth, rows: Integers, predicted: Predictions) -> float:
    times = truth.timeline.brier_times
    return integrated_brier_score(truth.status[rows], predicted.survival_at(times), times)


IBS = Metric("ibs", "IBS", higher_is_better=False, needs=Part.SURVIVAL, compute=_ibs_of_rows)
