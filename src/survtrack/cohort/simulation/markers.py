"""A cohort with known dynamic risks: noisy markers on straight paths, whose levels and slopes set the hazard."""

import itertools
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd
from scipy.special import exprel

from survtrack.cohort.cohort import Cohort
from survtrack.cohort.recipe import Recipe, VisitRecipe
from survtrack.cohort.simulation.config import SimulationConfig
from survtrack.cohort.visits.followed import ordered_visits
from survtrack.cohort.visits.landmarks import LandmarkCohort, landmarked
from survtrack.core.arrays import Floats
from survtrack.core.history import HISTORY, Measurements, Pasts, Visits
from survtrack.core.outcome import Outcome

# In years. The planned visits are spread evenly over the first five.
_VISITING = 5.0
_CENSORING = (4.0, 12.0)
_LANDMARKS = [1.0, 2.0, 3.0, 4.0]
_WINDOW = 2.0
_BASE_HAZARD = 0.05
_SLOPE_DEVIATION = 0.4
_SLOPE_WEIGHT = 2 / _SLOPE_DEVIATION
_RMST_POINTS = 32
_POSTERIOR_POINTS = 15


@dataclass(frozen=True, eq=False, kw_only=True)
class MarkerCohort(LandmarkCohort):
    """From its landmark on, each row's hazard is `hazard` exp(`growth` t)."""

    hazard: Floats
    growth: Floats
    design: SimulationConfig

    def true_risk(self, time: float) -> Floats:
        """Of the event within that time of the landmark, for someone who knows the paths without their noise."""
        return -np.expm1(-self.hazard * time * exprel(self.growth * time))

    def knowable_risk(self, time: float) -> Floats:
        """The true risk given the noisy visits so far, which is the best that any model could predict."""
        pasts = Pasts.of(self.features[HISTORY])
        effect = self.design.effect
        first, first_spread = _posterior(pasts.measured("x1"), self.design.noise)
        second, second_spread = _posterior(pasts.measured("x2"), self.design.noise)
        # The log hazard is a straight line in time, whose intercept and slope are jointly normal.
        mean = effect * first
        mean[:, 0] += effect * (_SLOPE_WEIGHT * second[:, 1] + self.features["risk_factor"].to_numpy())
        covariance = effect**2 * first_spread
        covariance[:, 0, 0] += (effect * _SLOPE_WEIGHT) ** 2 * second_spread[:, 1, 1]
        factor = np.linalg.cholesky(covariance + 1e-14 * np.eye(2))
        nodes, weights = np.polynomial.hermite_e.hermegauss(_POSTERIOR_POINTS)
        ends = np.array([self.landmarks, self.landmarks + time])
        survival = np.zeros(ends.shape)
        for j, k in itertools.product(range(_POSTERIOR_POINTS), repeat=2):
            intercept, growth = (mean + factor @ nodes[[j, k]]).T
            survival += (
                weights[j] * weights[k] * np.exp(-_BASE_HAZARD * np.exp(intercept) * ends * exprel(growth * ends))
            )
        return 1 - survival[1] / survival[0]

    def true_rmst(self, taus: Floats) -> Floats:
        nodes, weights = np.polynomial.legendre.leggauss(_RMST_POINTS)
        lost = [tau / 2 * weights @ [self.true_risk(tau * (node + 1) / 2) for node in nodes] for tau in taus]
        return taus - np.column_stack(lost)


def simulate_markers(
    design: SimulationConfig, seed: int, landmarks: list[float] | None = None, window: float | None = None
) -> MarkerCohort:
    """The log hazard is `effect` times: x1's level, plus twice x2's slope in deviations, plus `risk_factor`."""
    n = design.subjects[0]
    p = design.features[0]
    rng = np.random.default_rng([seed, n, p])
    levels = rng.standard_normal((n, p))
    slopes = _SLOPE_DEVIATION * rng.standard_normal((n, p))
    risk_factor = rng.integers(2, size=n).astype(float)
    hazard = _BASE_HAZARD * np.exp(design.effect * (levels[:, 0] + _SLOPE_WEIGHT * slopes[:, 1] + risk_factor))
    growth = design.effect * slopes[:, 0]
    onset = _event_times(hazard, growth, rng)
    time = np.minimum(onset, rng.uniform(*_CENSORING, n))
    visits = _noisy_visits(levels, slopes, design, rng)
    cohort = Cohort(
        ids=np.arange(1, n + 1).astype(str),
        features=pd.DataFrame({"risk_factor": risk_factor}),
        outcome=Outcome.right_censored(time, onset == time, unit="years"),
        id_column="id",
        notes=("The cohort is simulated, so RMST errors are measured against the true RMST.",),
        recipe=Recipe(id="id", visit_time="visit_time", numbers=["risk_factor", *visits.values]),
    )
    reading = VisitRecipe(landmarks=landmarks or _LANDMARKS, window=window or _WINDOW)
    rows = landmarked(cohort, visits[visits.times < time[visits.subjects]], reading)
    own_growth = growth[rows.origins]
    return MarkerCohort(
        **{each.name: getattr(rows, each.name) for each in fields(rows)},
        hazard=hazard[rows.origins] * np.exp(own_growth * rows.landmarks),
        growth=own_growth,
        design=design,
    )


def _posterior(measured: Measurements, noise: float) -> tuple[Floats, Floats]:
    """For each row, the mean and covariance of a marker's level at time 0 and its slope."""
    t = measured.times
    n, sum_t, sum_tt = (measured.total(t**power) for power in range(3))
    precision = np.array([[n, sum_t], [sum_t, sum_tt]]).T / noise**2 + np.diag([1, _SLOPE_DEVIATION**-2])
    covariance = np.linalg.inv(precision)
    sums = np.column_stack([measured.total(measured.values), measured.total(t * measured.values)])
    return np.matvec(covariance, sums) / noise**2, covariance


def _event_times(hazard: Floats, growth: Floats, rng: np.random.Generator) -> Floats:
    """By inverting the cumulative hazard. One that fades may never add up to an event."""
    if_constant = rng.exponential(1 / hazard)
    reach = growth * if_constant
    times = np.where(reach > -1, if_constant, np.inf)
    is_bent = (reach > -1) & (growth != 0)
    times[is_bent] = np.log1p(reach[is_bent]) / growth[is_bent]
    return times


def _noisy_visits(levels: Floats, slopes: Floats, design: SimulationConfig, rng: np.random.Generator) -> Visits:
    n, p = levels.shape
    count = design.visits
    gap = _VISITING / count
    times = gap * (np.arange(count) + rng.uniform(-0.3, 0.3, (n, count)))
    times[:, 0] = 0.0
    values = levels[:, None] + slopes[:, None] * times[:, :, None] + design.noise * rng.standard_normal((n, count, p))
    table = pd.DataFrame(values.reshape(-1, p), columns=[f"x{j + 1}" for j in range(p)], copy=False)
    return ordered_visits(np.repeat(np.arange(n), count), times.ravel(), table)
