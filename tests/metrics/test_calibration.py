import numpy as np
import pytest
from sksurv.nonparametric import kaplan_meier_estimator

from survtrack.metrics.calibration import d_calibration, own_survival
from survtrack.metrics.net_benefit import net_benefit
from survtrack.stats.group_curves import group_curves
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


@pytest.mark.parametrize("kind", ["right", "interval"])
def test_weights_equal_repeated_rows_and_get_no_unweighted_band_or_test(kind):
    y, hazard, chance = cohort(400, kind)
    weights = 1.0 + 3 * y.event + np.arange(400) % 2
    rows = np.repeat(np.arange(400), weights.astype(int))

    thresholds = np.array([0.1, 0.3, 0.6])
    repeated = net_benefit(y[rows], chance[rows], TIME, thresholds)
    np.testing.assert_allclose(net_benefit(y, chance, TIME, thresholds, weights), repeated, atol=1e-5)

    at_left, at_right = np.exp(-hazard * y.left), np.exp(-hazard * y.right)
    shares, p = d_calibration(at_left, at_right, weights)
    np.testing.assert_allclose(shares, d_calibration(at_left[rows], at_right[rows])[0])
    assert np.isnan(p)

    curves = group_curves(y, chance > 0.5, 2, weights)
    np.testing.assert_allclose(curves["survival"], group_curves(y[rows], chance[rows] > 0.5, 2)["survival"], atol=1e-5)
    assert curves[["low", "high"]].isna().all(axis=None)
    assert curves["at_risk"].equals(group_curves(y, chance > 0.5, 2)["at_risk"])
