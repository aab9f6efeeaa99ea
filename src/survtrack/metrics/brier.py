"""The Brier score at fixed times, and its integral."""

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.metrics.status import Status


def brier_scores(status: Status, survival: Floats) -> Floats:
    """At each time, the weighted mean squared error of the predicted chance of being event-free."""
    return np.mean(status.case * survival**2 + status.control * (1 - survival) ** 2, axis=0)


def integrated_brier_score(status: Status, survival: Floats, times: Floats) -> float:
    return float(np.trapezoid(brier_scores(status, survival), times) / (times[-1] - times[0]))
