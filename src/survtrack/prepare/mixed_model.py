"""A linear mixed model of one marker: each subject has an own level and slope, seen through noise."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize

from survtrack.core.arrays import Floats
from survtrack.core.history import Measurements
from survtrack.core.stored import Storable

# The random effects' deviations, as multiples of the noise's. A marker without noise would have no limit.
_BOUNDS = [(1e-4, 1e3), (-1e3, 1e3), (1e-4, 1e3)]
_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class MixedModel(Storable):
    """value = (b0 + u0) + (b1 + u1) t + noise, with u normal, fitted by maximum likelihood.

    Times and values are standardised first, by `time_scale` and `value_scale`, each a centre and a deviation. There,
    `fixed` is b, `noise` the noise's variance, and `factor` the entries of L, where u's covariance is noise L L'.
    """

    time_scale: Floats
    value_scale: Floats
    fixed: Floats
    factor: Floats
    noise: float

    @classmethod
    def fit(cls, measured: Measurements) -> Self:
        time_scale = np.array([measured.times.mean(), measured.times.std() or 1.0])
        value_scale = np.array([measured.values.mean(), measured.values.std() or 1.0])
        sums = _Sums.of(measured, time_scale, value_scale)
        found = optimize.minimize(
            lambda scaled: sums.profile(np.sinh(scaled))[0],
            np.array([1.0, 0.0, 0.5]),
            method="L-BFGS-B",
            bounds=np.arcsinh(_BOUNDS),
        )
        factor = np.sinh(found.x)
        _, fixed, noise = sums.profile(factor)
        return cls(time_scale, value_scale, fixed, factor, noise)

    def level_and_slope(self, measured: Measurements, at: Floats) -> tuple[Floats, Floats]:
        """For each row, the expected noise-free value at its time and the change a unit of time, given its values."""
        sums = _Sums.of(measured, self.time_scale, self.value_scale)
        w00, w01, w11, _ = sums.shrinkage(self.factor)
        b0, b1 = self.fixed
        residual = sums.y - sums.n * b0 - sums.t * b1
        timed_residual = sums.ty - sums.t * b0 - sums.tt * b1
        intercept = b0 + w00 * residual + w01 * timed_residual
        slope = b1 + w01 * residual + w11 * timed_residual
        level = intercept + slope * (at - self.time_scale[0]) / self.time_scale[1]
        return self.value_scale[0] + self.value_scale[1] * level, slope * self.value_scale[1] / self.time_scale[1]


@dataclass(frozen=True, eq=False)
class _Sums:
    """For each row, the sums over its visits of 1, t, t^2, y and t y; and over all rows, that of y^2."""

    n: Floats
    t: Floats
    tt: Floats
    y: Floats
    ty: Floats
    yy: float

    @classmethod
    def of(cls, measured: Measurements, time_scale: Floats, value_scale: Floats) -> Self:
        t = (measured.times - time_scale[0]) / time_scale[1]
        y = (measured.values - value_scale[0]) / value_scale[1]
        total = measured.total
        return cls(total(np.ones(len(t))), total(t), total(t * t), total(y), total(t * y), float(y @ y))

    def shrinkage(self, factor: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """With Z = [1, t] and M = I + L' Z'Z L: the three entries of W = L M^-1 L', and the determinant of M."""
        a, b, c = factor
        g00, g01, g11 = a * a, a * b, b * b + c * c
        g_det = (a * c) ** 2
        z_det = np.maximum(self.n * self.tt - self.t**2, 0.0)
        det = 1 + g00 * self.n + 2 * g01 * self.t + g11 * self.tt + g_det * z_det
        return (g00 + g_det * self.tt) / det, (g01 - g_det * self.t) / det, (g11 + g_det * self.n) / det, det

    def profile(self, factor: Floats) -> tuple[float, Floats, float]:
        """The deviance a value, at the best fixed effects and noise for that factor; and those two."""
        w00, w01, w11, det = self.shrinkage(factor)
        # Z' applied to the columns 1, t and y, for each row.
        first = np.array([self.n, self.t, self.y])
        second = np.array([self.t, self.tt, self.ty])
        plain = np.array([first.sum(axis=1), second.sum(axis=1), [self.y.sum(), self.ty.sum(), self.yy]])
        gram = plain - first @ (w00 * first + w01 * second).T - second @ (w01 * first + w11 * second).T
        fixed = np.linalg.solve(gram[:2, :2] + _TINY * np.eye(2), gram[:2, 2])
        count = plain[0, 0]
        noise = max(float(gram[2, 2] - fixed @ gram[:2, 2]) / count, _TINY)
        return float(np.log(noise) + np.log(det).sum() / count), fixed, noise
