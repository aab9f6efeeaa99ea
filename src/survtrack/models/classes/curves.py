"""Whole survival curves from class probabilities."""

from collections.abc import Callable

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.curve import SurvivalCurve
from survtrack.core.stored import Storable, Stored

_LEAST_SURVIVAL = 1e-9
_EVEN_SHARE = 1e-6
_EXPOSURES = np.append(0.0, np.geomspace(1e-4, 1e5, 200))


class ClassCurves(Storable):
    """Curves that pass through a subject's class probabilities, and follow the marginal hazard within a class.

    Past the last cut, a subject's hazard is in proportion to what it has gathered by then. The baseline there
    makes the mean curve of `typical` subjects fall as the marginal curve does.
    """

    stored = Stored("marginal", "edges", "tail")

    def __init__(self, marginal: SurvivalCurve, edges: Floats, typical: Floats, weights: Floats) -> None:
        self.marginal = marginal
        self.edges = edges
        gathered = _cumulative_hazards(typical)[:, -1]
        survivors = weights * np.exp(-gathered)
        self.tail = survivors @ np.exp(-np.outer(gathered, _EXPOSURES)) / survivors.sum()

    def survival(self, probabilities: Floats, times: Floats) -> Floats:
        hazards = _cumulative_hazards(probabilities)
        passed = share_passed(self._marginal_hazard, np.append(0.0, self.edges), times)
        falls_to = np.exp(self._marginal_hazard(self.edges[-1:]) - self._marginal_hazard(times))
        later = np.interp(-falls_to, -self.tail, _EXPOSURES)
        return np.exp(-np.diff(hazards, prepend=0.0) @ passed.T - np.outer(hazards[:, -1], later))

    def _marginal_hazard(self, times: Floats) -> Floats:
        return -np.log(np.maximum(self.marginal.survival(times), _LEAST_SURVIVAL))


def share_passed(clock: Callable[[Floats], Floats], bounds: Floats, times: Floats) -> Floats:
    """(times, classes): how much of each class has gone by, on a rising `clock` that starts at 0.

    Where the clock stands still throughout a class, time itself serves.
    """
    readings = np.append(0.0, clock(bounds[1:]))
    gone = np.clip(clock(times)[:, None], readings[:-1], readings[1:]) - readings[:-1]
    evenly = np.clip((times[:, None] - bounds[:-1]) / np.diff(bounds), 0.0, 1.0)
    return (gone + _EVEN_SHARE * evenly) / (np.diff(readings) + _EVEN_SHARE)


def _cumulative_hazards(probabilities: Floats) -> Floats:
    """-log S at each edge."""
    later = probabilities[:, :0:-1].cumsum(axis=1)[:, ::-1]
    return -np.log(np.clip(later, _LEAST_SURVIVAL, 1.0))
