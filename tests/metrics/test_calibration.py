import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sksurv.nonparametric import CensoringDistributionEstimator, kaplan_meier_estimator
from sksurv.util import Surv

from survtrack.metrics.calibration import (
    calibration_curve,
    calibration_slope,
    d_calibration,
    observed_over_expected,
    own_survival,
)
from survtrack.metrics.net_benefit import net_benefit
from tests.helpers import censor

TIME = 1.2


def cohort(n, kind="right", seed=0):
    """Outcomes, true hazards, and true chances of an event by TIME."""
    rng = np.random.default_rng(seed)
    hazard = 0.5 * rng.lognormal(size=n)
    return censor(rng.exponential(1 / hazard), kind, rng), hazard, -np.expm1(-hazard * TIME)


def observed_by_scikit_survival(y):
    times, survival = kaplan_meier_estimator(y.event, y.left)
    return 1 - survival[times <= TIME][-1]


def test_the_curve_equals_kaplan_meier_within_deciles():
    y, _, chance = cohort(1000)
    deciles = np.argsort(chance).reshape(10, 100)
    curve = calibration_curve(y, chance, TIME)
    np.testing.assert_allclose(curve["predicted"], chance[deciles].mean(axis=1))
    np.testing.assert_allclose(curve["observed"], [observed_by_scikit_survival(y[rows]) for rows in deciles])


def test_slope_and_ratio_equal_an_independent_calculation():
    y, _, chance = cohort(800)
    chance, groups = chance**1.5, np.arange(800)
    followed = CensoringDistributionEstimator().fit(Surv.from_arrays(y.event, y.left))
    known = (y.left > TIME) | y.event
    weights = 1 / followed.predict_proba(np.minimum(y.left[known], TIME))
    log_odds = np.log(chance / (1 - chance))[known, None]
    fit = LogisticRegression(C=np.inf, tol=1e-10).fit(log_odds, y.left[known] <= TIME, weights)
    assert calibration_slope(y, chance, TIME, groups).value == pytest.approx(fit.coef_.item(), abs=1e-5)
    expected = observed_by_scikit_survival(y) / chance.mean()
    assert observed_over_expected(y, chance, TIME, groups).value == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["right", "interval"])
@pytest.mark.parametrize("measure", [calibration_slope, observed_over_expected])
def test_intervals_cover_one_for_the_true_model(measure, kind):
    ratios = []
    for seed in range(120):
        y, _, chance = cohort(400, kind, seed)
        ratios.append(measure(y, chance, TIME, np.arange(400)))
    assert 0 < np.mean([ratio.excludes_one for ratio in ratios]) <= 0.1


def test_a_subject_counted_twice_does_not_narrow_the_interval():
    y, _, chance = cohort(300)
    twice = np.repeat(np.arange(300), 2)
    once, doubled = (calibration_slope(y[r], chance[r], TIME, r) for r in (np.arange(300), twice))
    assert doubled.high == pytest.approx(once.high)


@pytest.mark.parametrize("kind", ["right", "mixed"])
def test_d_calibration_accepts_the_truth_and_rejects_a_wrong_hazard(kind):
    y, hazard, _ = cohort(3000, kind)
    times = np.linspace(0, 5, 8)

    def check(ratio):
        curves = np.exp(-np.outer(ratio * hazard, times))
        return d_calibration(own_survival(curves, times, y.left), own_survival(curves, times, y.right))

    np.testing.assert_allclose(check(1)[0], 0.1, atol=0.02)
    assert check(1)[1] > 0.01 > check(1.4)[1]


def test_net_benefit_equals_its_definition():
    y, _, chance = cohort(600)
    thresholds = np.array([0.1, 0.3, 0.6])
    risks = np.array([observed_by_scikit_survival(y[chance >= p]) for p in thresholds])
    treated = np.array([(chance >= p).mean() for p in thresholds])
    expected = treated * risks - treated * (1 - risks) * thresholds / (1 - thresholds)
    np.testing.assert_allclose(net_benefit(y, chance, TIME, thresholds), expected)


def test_net_benefit_on_intervals_estimates_its_true_value():
    y, _, chance = cohort(20000, "interval")
    truth = np.mean((chance >= 0.4) * (chance - (1 - chance) * 0.4 / 0.6))
    assert net_benefit(y, chance, TIME, np.array([0.4])).item() == pytest.approx(truth, abs=0.025)
