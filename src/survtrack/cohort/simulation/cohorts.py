"""Cohorts with a known truth: exponential event times, seen only at irregular visits."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from survtrack.cohort.cohort import Cohort
from survtrack.cohort.simulation.config import Experiment, SimulationConfig
from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome

_CORRELATION = 0.5
# With no gene at work, about a third of the subjects then have the event by their tenth visit.
_PLANTED_BASE_HAZARD = 0.07


@dataclass(frozen=True, eq=False)
class SimulatedCohort(Cohort):
    """`hazard` is each subject's constant hazard, and `active` names the columns on which it depends."""

    hazard: Floats = field(kw_only=True)
    active: tuple[str, ...] = field(kw_only=True)

    def true_rmst(self, taus: Floats) -> Floats:
        return -np.expm1(-np.outer(self.hazard, taus)) / self.hazard[:, None]


def simulate_cohort(design: SimulationConfig, seed: int) -> SimulatedCohort:
    """The design's first cell. Cells that differ only in their RMST times get the same cohort."""
    experiment = design.experiment[0]
    n = design.subjects[0]
    p = design.features[0]
    rng = np.random.default_rng([seed, experiment if isinstance(experiment, int) else 0, n, p])
    x = _correlated_normals(n, p, rng)
    hazard, active = _hazard(experiment, x, design, rng)
    names = np.array([f"x{j + 1}" for j in range(p)])
    return SimulatedCohort(
        ids=np.arange(1, n + 1).astype(str),
        features=pd.DataFrame(x, columns=names, copy=False),
        outcome=seen_at_visits(rng.exponential(1 / hazard), design.visits, rng),
        omics=tuple(names.tolist()) if experiment == "planted" else (),
        notes=("The cohort is simulated, so RMST errors are measured against the true RMST.",),
        hazard=hazard,
        active=tuple(names[active].tolist()),
    )


def seen_at_visits(times: Floats, visits: int, rng: np.random.Generator) -> Outcome:
    """The first visit is uniform on (0, 2), and each gap after it on (0, 1)."""
    n = len(times)
    gaps = (np.zeros(n), rng.uniform(0, 2, n), rng.uniform(0, 1, (n, visits - 1)), np.full(n, np.inf))
    seen = np.column_stack(gaps).cumsum(axis=1)
    after = np.maximum((seen < times[:, None]).sum(axis=1), 1)
    return Outcome.interval(seen[np.arange(n), after - 1], seen[np.arange(n), after], unit="years")


def _correlated_normals(n: int, p: int, rng: np.random.Generator) -> Floats:
    """Columns l and m have correlation 0.5^|l - m|. An autoregression gives that without a p x p matrix."""
    from scipy.signal import lfilter

    shocks = rng.standard_normal((n, p))
    shocks[:, 1:] *= np.sqrt(1 - _CORRELATION**2)
    return lfilter([1.0], [1.0, -_CORRELATION], shocks, axis=1)


def _hazard(
    experiment: Experiment, x: Floats, design: SimulationConfig, rng: np.random.Generator
) -> tuple[Floats, np.ndarray]:
    p = x.shape[1]
    if experiment == 1:
        return np.abs(x[:, 0]) + (x[:, 1] - 0.5) ** 2 + np.abs(x[:, 2] - x[:, 3]), np.arange(4)
    if experiment == "planted":
        active = np.sort(rng.choice(p, design.planted, replace=False))
        effects = design.effect * rng.choice([-1.0, 1.0], design.planted)
        return _PLANTED_BASE_HAZARD * np.exp(x[:, active] @ effects), active
    # These sums can be negative, so they are log hazards.
    log_hazard = x @ (0.2 + 0.1 * _correlated_normals(1, p, rng)[0])
    if experiment == 3:
        log_hazard += x[:, 2] ** 2 + x[:, 3] ** 2
    return np.exp(np.clip(log_hazard, -300, 300)), np.arange(p)
