"""G, the chance of being still followed, and how each subject moves it."""

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.errors import UndefinedScoreError
from survtrack.core.outcome import Outcome
from survtrack.stats.kaplan_meier import risk_table


class Censoring:
    """`followed[k]` is G once k of the distinct exit times have passed. At a tied time, events come first.

    An event within an interval ends follow-up at its midpoint. A competing event is no censoring.
    """

    def __init__(self, y: Outcome, weights: Floats) -> None:
        self.weights = weights
        self.event = y.event | y.had_competing
        self.table = risk_table(Outcome.right_censored(y.midpoint, self.event), weights)
        later = np.append(self.table.at_risk[1:], 0.0)
        self.exposed = np.where(later + self.table.censored > 0, later + self.table.censored, np.inf)
        self.hazard = self.table.censored / self.exposed
        self.followed = np.append(1.0, np.cumprod(1 - self.hazard))

    def followed_until(self, times: Floats) -> Floats:
        """G(t-): the chance of being followed up to each time, though perhaps no further."""
        chance = self.followed[self.steps_before(times)]
        if not chance.all():
            raise UndefinedScoreError(f"nobody is followed up to time {times[chance == 0].min():g}")
        return chance

    def steps_before(self, times: Floats) -> Integers:
        return np.searchsorted(self.table.times, times)

    def steps_through(self, times: Floats) -> Integers:
        return np.searchsorted(self.table.times, times, side="right")

    def influence(self, steps: Integers, pulls: Floats) -> Floats:
        """Each subject's, on a score whose derivatives by -log `followed[steps]` are `pulls`."""
        at_each = np.bincount(steps.ravel(), pulls.ravel(), len(self.followed))
        per_exposed = np.cumsum(at_each[::-1])[::-1][1:] / self.exposed
        expected = np.append(0.0, np.cumsum(per_exposed * self.hazard))
        slot = self.table.slot
        return self.weights * np.where(self.event, -expected[slot], per_exposed[slot] - expected[slot + 1])
