"""Decision curves: what acting on a prediction gains, at each threshold of risk."""

import numpy as np

from survtrack.core.arrays import Floats, as_weights
from survtrack.core.outcome import Outcome
from survtrack.stats.npmle import marginal_curve


def net_benefit(
    y: Outcome, predicted: Floats, time: float, thresholds: Floats, weights: Floats | None = None
) -> Floats:
    """True positives less false positives x p / (1 - p), a subject, on treating those at or above each threshold p.

    The chance of an event by `time` among the treated is their own `marginal_curve`, which allows for competing events.
    """
    weights = as_weights(weights, len(y))
    benefits = np.zeros(len(thresholds))
    for i, threshold in enumerate(thresholds):
        treated = predicted >= threshold
        share = np.average(treated, weights=weights)
        if share > 0:
            spared = marginal_curve(y[treated], weights[treated]).survival([time])[0]
            benefits[i] = share * (1 - spared - spared * threshold / (1 - threshold))
    return benefits
