import numpy as np
import pytest
from hypothesis import given

from survtrack import Outcome, kaplan_meier, pseudo_rmst
from survtrack.stats.fast_pseudo import fast_pseudo_rmst
from tests.helpers import censor, simulate, small_outcomes

TAUS = np.array([0.8, 2.0])


def test_right_censored_values_are_the_derivative_of_kaplan_meier_by_each_weight():
    y = simulate(40)[1]
    y = Outcome.right_censored(y.left.round(1), y.event)
    slopes = [(kaplan_meier(y, 1 + 1e-6 * row).rmst(TAUS) - kaplan_meier(y).rmst(TAUS)) / 1e-6 for row in np.eye(40)]
    np.testing.assert_allclose(fast_pseudo_rmst(y, TAUS), kaplan_meier(y).rmst(TAUS) + 40 * np.array(slopes), atol=1e-4)


@pytest.mark.parametrize("kind", ["interval", "mixed"])
def test_a_groups_mean_is_its_true_rmst(kind):
    rng, hazard = np.random.default_rng(0), np.tile([0.4, 1.2], 10_000)
    values = fast_pseudo_rmst(censor(rng.exponential(1 / hazard), kind, rng), TAUS)
    for rate in (0.4, 1.2):
        assert values[hazard == rate].mean(axis=0) == pytest.approx(-np.expm1(-rate * TAUS) / rate, abs=0.02)


def test_interval_values_follow_the_exact_jackknife():
    y = simulate(500, "interval")[1]
    assert np.corrcoef(fast_pseudo_rmst(y, TAUS)[:, 1], pseudo_rmst(y, TAUS)[:, 1])[0, 1] > 0.95


@given(small_outcomes().filter(lambda y: y.event.any() and y.follow_up > 0))
def test_any_outcome_gives_finite_values_whose_mean_is_an_rmst(y):
    mean = fast_pseudo_rmst(y, TAUS).mean(axis=0)
    assert ((mean > -0.01) & (mean < TAUS + 0.01)).all()
