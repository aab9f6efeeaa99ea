"""A baseline hazard that is a quadratic B-spline."""

from typing import Self

import numpy as np
from scipy import interpolate

from survtrack.core.arrays import Floats
from survtrack.core.stored import Storable, Stored

_DEGREE = 2
_MOST_PIECES = 8


class SplineBaseline(Storable):
    """The integral of a quadratic B-spline hazard. It stops growing at the last knot."""

    stored = Stored("knots", "coefficients")

    def __init__(self, knots: Floats, coefficients: Floats) -> None:
        self.knots = knots
        self.coefficients = coefficients

    @classmethod
    def basis(cls, knots: Floats) -> Self:
        """One that gives a column for each B-spline."""
        return cls(knots, np.eye(len(knots) - _DEGREE - 1))

    def __call__(self, times: Floats) -> Floats:
        integral = interpolate.BSpline(self.knots, self.coefficients, _DEGREE).antiderivative()
        return np.maximum(integral(np.clip(times, self.knots[0], self.knots[-1])), 0.0)

    def rate(self, times: Floats) -> Floats:
        """The hazard itself. Outside the knots, that at the nearest one."""
        return interpolate.BSpline(self.knots, self.coefficients, _DEGREE)(
            np.clip(times, self.knots[0], self.knots[-1])
        )


def spline_knots(event_times: Floats, start: float, stop: float) -> Floats:
    """More events earn more pieces, each of which holds about as many."""
    pieces = int(np.clip(round(len(event_times) ** (1 / 3)), 1, _MOST_PIECES))
    inner = np.quantile(event_times, np.linspace(0, 1, pieces + 1)[1:-1]) if pieces > 1 else ()
    return np.pad(np.unique([start, *inner, stop]), _DEGREE, mode="edge")


def roughness(size: int) -> Floats:
    """The penalty under which neighbouring log coefficients differ by about 1, so that none runs to -infinity."""
    differences = np.diff(np.eye(size), axis=0)
    return differences.T @ differences
