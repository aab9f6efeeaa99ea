"""Simulated cohorts with a known RMST: the paper's, and hazards of other shapes."""

import numpy as np
import pandas as pd
from scipy import stats

from survtrack import Outcome
from survtrack.cohort.simulation.cohorts import seen_at_visits, simulate_cohort
from survtrack.cohort.simulation.config import SimulationConfig

TAUS = np.array([1.0, 3, 5, 7, 9])
_GRID = np.linspace(0, 9, 1801)


def _weibull(log_ratio, shape):
    return np.exp(-np.exp(log_ratio)[:, None] * (_GRID / 3) ** np.reshape(shape, (-1, 1)))


def _log_normal(location):
    return stats.norm.sf(np.log(np.maximum(_GRID, 1e-12)), 1 + location[:, None], 0.8)


# Each gives the survival curves of subjects with columns x, of which any may be noise.
CURVES = {
    "noise": lambda x: _weibull(0 * x[0], 1.3),
    "sparse linear": lambda x: _weibull(0.5 * (x[0] - x[1] + x[2]) + 0.3 * (x[3] - x[4]), 0.7),
    "waves and steps": lambda x: _weibull(np.sin(2 * x[0]) + (x[1] > 0.5) - 0.8 * np.tanh(2 * x[2]), 1.8),
    "interactions": lambda x: _weibull(0.7 * x[0] * x[1] + 1.2 * (x[2] > 0) * (x[3] > 0) + 0.4 * x[0], 1.2),
    "log-normal": lambda x: _log_normal(0.5 * x[0] - 0.4 * np.abs(x[1]) + 0.4 * np.maximum(x[2], x[3])),
    "crossing": lambda x: _weibull(0.5 * x[1], np.where(x[0] > 0, 2.5, 0.6)),
    "dense and bent": lambda x: _weibull(x[2:].sum(axis=0) * 0.8 / np.sqrt(len(x)) + 0.4 * (x[0] ** 2 - 1), 1.0),
}


def simulate(hazard, n, p, seed):
    """Columns, outcomes, and the true RMST at `TAUS`. Other hazards are seen at visits for odd seeds only."""
    if hazard not in CURVES:
        cohort = simulate_cohort(SimulationConfig(experiment=[int(hazard)], subjects=[n], features=[p]), seed)
        return cohort.features, cohort.outcome, cohort.true_rmst(TAUS)
    rng = np.random.default_rng([seed, n, p])
    x = rng.standard_normal((p, n))
    curves = CURVES[hazard](x)
    times = np.array([np.interp(-rng.random(), -curve, _GRID, right=99.0) for curve in curves])
    ends = rng.uniform(1, 9, n)
    y = seen_at_visits(times, 10, rng) if seed % 2 else Outcome.right_censored(np.minimum(times, ends), times <= ends)
    areas = np.cumsum(curves[:, 1:] + curves[:, :-1], axis=1) * _GRID[1] / 2
    return pd.DataFrame(rng.permutation(x).T).add_prefix("x"), y, areas[:, np.searchsorted(_GRID[1:], TAUS - 1e-9)]
