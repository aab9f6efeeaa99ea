"""Decision curves: what acting on a prediction gains, at each threshold of risk."""

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.stats.npmle import marginal_curve


def net_benefit(y: Outcome, predicted: Floats, time: float, thresholds: Floats) -> Floats:
    """True positives less false positives x p / (1 - p), a subject, on treating those at or above each threshold p.

    The chance of an event by `time` among the treated is their own Kaplan-Meier or NPMLE.
    """
    benefits = np.zeros(len(thresholds))
    for i, threshold in enumerate(thresholds):
        if (treated := predicted >= threshold).any():
            spared = marginal_curve(y[treated]).survival([time])[0]
            benefits[i] = treated.mean() * (1 - spared - spared * threshold / (1 - threshold))
    return benefits
