"""Summary values from R's survival 3.8: coxph(..., cluster = id), basehaz and survfit."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from survtrack.cohort.visits.periods import as_periods
from survtrack.core.history import Measurements
from survtrack.core.outcome import Outcome
from survtrack.models.cox.time_varying import fit_time_varying
from survtrack.prepare.mixed_model import MixedModel

YEAR = 365.25
# Coefficients, their errors, their clustered errors, and the log-likelihood.
HEART = {
    "efron": (
        [0.027166641, -0.146346346, -0.63720989, -0.0102507724],
        [0.0137141152, 0.0704679795, 0.367225996, 0.313754798],
        [0.0138918929, 0.0730798592, 0.358210202, 0.316882349],
        -290.565616218,
    ),
    "breslow": (
        [0.0271520808, -0.14611575, -0.635843476, -0.011895851],
        [0.0137211312, 0.0704657061, 0.367210696, 0.313644377],
        [0.0138757999, 0.0727522308, 0.357423616, 0.315417439],
        -290.794534648,
    ),
}
PBCSEQ = {
    "landmark_2": (
        [0.0227295017, 1.22270214, -0.713513578, -1.83718631, 1.11648819],
        [0.0120712571, 0.152356318, 0.282736662, 1.53504583, 0.381370053],
        [0.0142817121, 0.153409458, 0.325639238, 1.96143005, 0.448733902],
        -309.104153803,
    ),
    "landmark_5": (
        [0.00505370136, 0.904731667, -0.576995899, 1.38148677, 0.814211933],
        [0.0172439028, 0.168265626, 0.335826527, 1.72224584, 0.479451209],
        [0.0179308443, 0.181111107, 0.349051097, 1.68855844, 0.464553787],
        -170.879082834,
    ),
    "stacked_strata": (
        [0.0186369795, 1.0293392, -0.718036003, 0.0974208057, 0.936343114],
        [0.00585384776, 0.0660771123, 0.142275378, 0.671702721, 0.192931314],
        [0.0108140774, 0.0892979968, 0.190462804, 0.780205049, 0.250614019],
        -1233.89287572,
    ),
    "supermodel": (
        [0.0184269749, 1.20682865, -0.712508977, -0.0308870927, 0.944577605, -0.31698316, -1.18377279, 0.0629918018],
        [0.00586642312, 0.139025254, 0.140868242, 0.680669606, 0.192263833, 0.215446316, 1.34689963, 1.09960789],
        [0.0107388206, 0.153452563, 0.188723024, 0.802684506, 0.250274472, 0.263123018, 0.542426563, 0.354344101],
        -1471.79179923,
    ),
    "time_varying": (
        [0.021617464, 0.991410108, -1.32343464, 2.82250381, 0.620676911],
        [0.00813377386, 0.0966330128, 0.180081542, 0.572637356, 0.210995145],
        [0.00962015343, 0.106372448, 0.202638765, 0.570093728, 0.199797993],
        -633.353523438,
    ),
}
# The mean risk within three years; the supermodel's is from year 2.
MEAN_RISKS = {"landmark_2": 0.249974778, "landmark_5": 0.232647984, "supermodel": 0.255865546}
HEART_HAZARD = {
    "time": [1.0, 25.0, 102.0],
    "efron": [0.0170028989352, 0.405259268868, 1.36142714954],
    "breslow": [0.0169902104086, 0.402228037931, 1.3569506551],
}


def assert_as_in_r(fit, expected):
    found = fit.coefficients, fit.errors, fit.clustered_errors, fit.log_likelihood
    for own, wanted in zip(found, expected, strict=True):
        np.testing.assert_allclose(own, wanted, rtol=1e-6)


def mean_risk(fit, x, start):
    before, after = fit.baselines[0]([start, start + 3 * YEAR])
    return np.mean(1 - np.exp((before - after) * np.exp(x @ fit.coefficients)))


def pbc_columns(table):
    return np.c_[table["age"], np.log(table["bili"]), table["albumin"], np.log(table["protime"]), table["edema"]]


@pytest.fixture
def pbcseq(real_data, read):
    folder = real_data / "visits/pbcseq"
    times = {"landmarks": (YEAR * np.arange(1, 6)).tolist(), "window": 3 * YEAR}
    return read(folder / "clinical.csv", folder / "visits.csv", event_value="death,transplant", **times)


@pytest.mark.parametrize("ties", HEART)
def test_heart(real_data, read, ties):
    folder = real_data / "visits/heart"
    options = {"time": "stop", "event": "event", "entry": "start"}
    for cohort in (
        read(folder / "start_stop.csv", **options),
        read(folder / "start_stop.csv", group="id", **options),
        read(folder / "clinical.csv", folder / "visits.csv"),
    ):
        rows = as_periods(cohort)
        x = rows.features[["age", "year", "surgery", "transplant"]].to_numpy(float)
        fit = fit_time_varying(x, rows.outcome, rows.groups, ties=ties)
        assert_as_in_r(fit, HEART[ties])
        np.testing.assert_allclose(fit.baselines[0](HEART_HAZARD["time"]), HEART_HAZARD[ties], rtol=1e-6)


def test_pbcseq_with_changing_values(pbcseq):
    rows = as_periods(pbcseq)
    fit = fit_time_varying(pbc_columns(rows.features), rows.outcome, rows.groups, ties="breslow")
    assert_as_in_r(fit, PBCSEQ["time_varying"])


def test_pbcseq_landmarks(pbcseq):
    x = pbc_columns(pbcseq.features)
    y = pbcseq.outcome
    start = pbcseq.landmarks
    assert (len(y), y.event.sum()) == (1240, 274)
    for year in (2, 5):
        own = start == year * YEAR
        fit = fit_time_varying(x[own], y[own], pbcseq.groups[own], ties="breslow")
        assert_as_in_r(fit, PBCSEQ[f"landmark_{year}"])
        assert mean_risk(fit, x[own], 0) == pytest.approx(MEAN_RISKS[f"landmark_{year}"])
    assert_as_in_r(fit_time_varying(x, y, pbcseq.groups, strata=start, ties="breslow"), PBCSEQ["stacked_strata"])
    s = start / YEAR / 5
    from_zero = Outcome.right_censored(start + y.left, y.event, start)
    wider = np.c_[x, x[:, 1] * s, s, s**2]
    fit = fit_time_varying(wider, from_zero, pbcseq.groups, ties="breslow")
    assert_as_in_r(fit, PBCSEQ["supermodel"])
    assert mean_risk(fit, wider[start == 2 * YEAR], 2 * YEAR) == pytest.approx(MEAN_RISKS["supermodel"])


def test_the_mixed_model_against_its_likelihood_written_out():
    rng = np.random.default_rng(0)
    rows = np.repeat(np.arange(40), rng.integers(1, 6, 40))
    t = rng.uniform(0, 4, len(rows))
    values = 3 + rng.normal(size=40)[rows] + (0.3 + 0.5 * rng.normal(size=40)[rows]) * t + 0.5 * rng.normal(size=len(t))
    z = np.c_[np.ones(len(t)), t]

    def parts(p):
        factor = np.array([[p[2], 0], [p[3], p[4]]])
        random = factor @ factor.T
        return z @ p[:2], random, (rows[:, None] == rows) * (z @ random @ z.T) + p[5] ** 2 * np.eye(len(t))

    def loss(p):
        mean, _, covariance = parts(p)
        return -stats.multivariate_normal.logpdf(
            values, mean, stats.Covariance.from_cholesky(np.linalg.cholesky(covariance))
        )

    best = optimize.minimize(loss, [3, 0, 1, 0, 1, 1]).x
    mean, random, covariance = parts(best)
    pulls = pd.DataFrame(z * np.linalg.solve(covariance, values - mean)[:, None]).groupby(rows).sum()
    lines = best[:2] + pulls.to_numpy() @ random
    measured = Measurements(rows, t, values, 40)
    level, slope = MixedModel.fit(measured).level_and_slope(measured, np.full(40, 5.0))
    np.testing.assert_allclose(np.c_[level, slope], np.c_[lines @ [1, 5], lines[:, 1]], atol=2e-3)
