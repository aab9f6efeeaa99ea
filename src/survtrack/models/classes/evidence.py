"""What a censored outcome says about a subject's class."""

import numpy as np
from scipy.special import chdtrc

from survtrack.core.arrays import Flags, Floats, Integers
from survtrack.core.curve import SurvivalCurve
from survtrack.core.outcome import Outcome
from survtrack.core.training import Features
from survtrack.metrics.censoring import Censoring
from survtrack.models.classes.curves import share_passed
from survtrack.stats.kaplan_meier import risk_table

_TELLING_SHARE = 0.1
_TELLING_P = 1e-4


def possible_classes(y: Outcome, edges: Floats, marginal: SurvivalCurve) -> tuple[Floats, Floats | None]:
    """(n, classes): the chance of each subject's outcome under each class, and of living to its entry.

    Someone censored partway through a class keeps only the share of that class's events that come later.
    Counting the whole class as possible would discard the time survived, and overstate early events.
    """
    bounds = np.concatenate(([0.0], edges, [2 * y.follow_up]))

    def cdf(times: Floats) -> Floats:
        return np.where(times == bounds[-1], 1.0, 1 - marginal.survival(times))

    def later_than(times: Floats) -> Floats:
        return 1 - share_passed(cdf, bounds, times)

    chance = later_than(y.left) - later_than(np.minimum(y.right, y.follow_up)) * y.event[:, None]
    # For an event within one class, the timing is the same factor whatever the network says.
    last = np.searchsorted(edges, y.right)
    known = np.searchsorted(edges, y.left) == last
    chance[known] = np.eye(len(edges) + 1)[last[known]]
    chance /= chance.max(axis=1, keepdims=True)
    return chance, None if y.entry is None else later_than(y.at_risk_after)


def weighted_classes(y: Outcome, edges: Floats, weights: Floats) -> tuple[Integers, Floats]:
    """Each subject's class, and its weight over the chance of being followed that long; 0 if the class is unknown."""
    classes = np.searchsorted(edges, y.left)
    known = y.event | (classes == len(edges))
    return classes, weights * known / Censoring(y, weights).followed_until(np.minimum(y.left, edges[-1]))


def foretells_censoring(features: Features, y: Outcome, edge: float) -> Flags:
    """The clinical columns, such as the year of diagnosis, that explain a tenth of who is censored before `edge`.

    Among late entrants, only those with an early event have a known class. No weight makes up for that, so a
    classifier would learn that a late year means death.
    """
    lost = ~y.event & (y.left < edge)
    table = risk_table(Outcome.right_censored(np.minimum(y.left, edge), lost))
    residuals = lost - np.cumsum(table.events / table.at_risk)[table.slot]
    found = np.zeros(len(features.names), dtype=bool)
    for source in np.unique(features.sources[~features.is_omics]) if residuals.any() else ():
        own = features.sources == source
        x = features.values[:, own] - features.values[:, own].mean(axis=0)
        share = residuals @ x @ np.linalg.lstsq(x, residuals)[0] / (residuals @ residuals)
        beyond_chance = share - own.sum() / len(y)
        found[own] = beyond_chance > _TELLING_SHARE and chdtrc(own.sum(), share * len(y)) < _TELLING_P
    return found
