"""One survival curve, for a whole population."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from survtrack.core.arrays import Floats
from survtrack.core.stored import Storable


@dataclass(frozen=True, eq=False)
class SurvivalCurve(Storable):
    """A curve that falls linearly to `after[j]` across each (left[j], right[j]] and is flat between.

    `left == right` makes a step. An interval that ends at infinity holds mass that outlives every time.
    """

    left: Floats
    right: Floats
    after: Floats

    @property
    def mass(self) -> Floats:
        """The probability of an event in each interval."""
        return -np.diff(self.after, prepend=1.0)

    def survival(self, times: ArrayLike) -> Floats:
        """S(t) = P(T > t)."""
        at = np.asarray(times, dtype=np.float64)
        passed = np.searchsorted(self.right, at, side="right")
        level = np.concatenate(([1.0], self.after, [0.0]))
        start = np.append(self.left, np.inf)[passed]
        end = np.append(self.right, np.inf)[passed]
        inside = (at > start) & np.isfinite(end)
        with np.errstate(invalid="ignore", divide="ignore"):
            share = np.where(inside, (at - start) / (end - start), 0.0)
        return level[passed] - share * (level[passed] - level[passed + 1])

    def rmst(self, taus: ArrayLike) -> Floats:
        """The area under the curve from 0 to each tau."""
        limits = np.asarray(taus, dtype=np.float64)
        knots = np.unique(np.concatenate(([0.0], self.left, self.right, limits.ravel())))
        knots = knots[np.isfinite(knots)]
        # The curve is linear between knots, so the midpoint rule is exact.
        areas = np.diff(knots) * self.survival((knots[:-1] + knots[1:]) / 2)
        return np.minimum(np.interp(limits, knots, np.append(0.0, np.cumsum(areas))), limits)
