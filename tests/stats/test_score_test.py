import numpy as np
import pytest
from scipy import stats

from survtrack import Outcome
from survtrack.stats.screens.score_test import forward_screen, score_tests
from survtrack.stats.screens.sieve import Sieve
from tests.helpers import censor


def cohort(n, kind, link, seed=0):
    """One clinical covariate, on which the event time depends under `link`."""
    rng = np.random.default_rng(seed)
    z, draws = rng.normal(size=(n, 1)), rng.exponential(size=n)
    return z, censor((draws if link == "hazards" else np.expm1(draws)) / np.exp(z[:, 0]), kind, rng), rng


@pytest.mark.parametrize("link", ["hazards", "odds"])
def test_derivatives_are_those_of_the_models_likelihood(link):
    z, y, rng = cohort(60, "mixed", link)
    sieve = Sieve(y, rng.uniform(0.5, 2, 60), link)
    point = rng.normal(-1, 0.3, 1 + sieve.before.shape[1])

    def likelihood(parameters):
        a, d = (np.exp(z[:, 0] * parameters[0]) * (b @ np.exp(parameters[1:])) for b in (sieve.before, sieve.within))
        curve = (lambda h: np.exp(-h)) if link == "hazards" else (lambda h: 1 / (1 + h))
        density = d * (curve(a - 1e-3) - curve(a + 1e-3)) / 2e-3
        return sieve.weights @ np.log(np.where(y.exact, density, curve(a) - y.event * curve(a + d)))

    def slope(f):
        return lambda at: np.array([(f(at + step) - f(at - step)) / 2e-3 for step in 1e-3 * np.eye(len(at))])

    value, found = sieve._derivatives(z, point)
    assert value == pytest.approx(likelihood(point), abs=1e-3)
    np.testing.assert_allclose(found.scores.sum(axis=0), slope(likelihood)(point), atol=1e-3)
    np.testing.assert_allclose(found.covariance, -slope(slope(likelihood))(point), atol=1e-3)


@pytest.mark.parametrize("nonlinear", [False, True])
@pytest.mark.parametrize("link", ["hazards", "odds"])
@pytest.mark.parametrize("kind", ["right", "interval", "mixed"])
def test_null_p_values_are_uniform_for_genes_that_follow_a_clinical_covariate(kind, link, nonlinear):
    p = []
    for seed in range(10):
        z, y, rng = cohort(500, kind, link, seed)
        genes = 0.5 * z + rng.normal(size=(500, 300))
        p += [*score_tests(Sieve(y, np.ones(500), link).fit(z), genes, nonlinear).p_values]
    assert stats.kstest(p, "uniform").statistic < 0.035
    assert np.mean(np.array(p) < 0.02) == pytest.approx(0.02, abs=0.01)


def test_agrees_with_coxs_score_test_under_delayed_entry():
    rng = np.random.default_rng(0)
    x, entry = rng.normal(size=(1500, 20)), rng.uniform(0, 1, 1500)
    time = entry + rng.exponential(np.exp(-0.1 * x[:, :5].sum(axis=1)))
    at_risk = (entry < time[:, None]) & (time >= time[:, None])
    mean, square = (at_risk @ values / at_risk.sum(axis=1, keepdims=True) for values in (x, x * x))
    cox = (x - mean).sum(axis=0) ** 2 / (square - mean**2).sum(axis=0)
    sieve = Sieve(Outcome.right_censored(time, np.ones(1500), entry), np.ones(1500), "hazards")
    np.testing.assert_allclose(score_tests(sieve.fit(x[:, :0]), x).statistic ** 0.5, cox**0.5, atol=0.15)


def test_a_groups_rows_do_not_count_twice():
    z, y, rng = cohort(300, "interval", "hazards")
    twice = np.arange(600) // 2
    null, genes = Sieve(y[twice], np.ones(600), "hazards").fit(z[twice]), rng.normal(size=(300, 2000))[twice]
    grouped, naive = (np.mean(score_tests(null, genes, True, g).p_values < 0.05) for g in (twice, None))
    assert grouped == pytest.approx(0.05, abs=0.02)
    assert naive > 0.15


def test_constant_and_two_valued_columns_have_fewer_degrees_of_freedom():
    z, y, rng = cohort(200, "mixed", "hazards")
    x = np.column_stack((np.ones(200), rng.random(200) < 0.3, rng.normal(size=200)))
    tests = score_tests(Sieve(y, np.ones(200), "hazards").fit(z), x, nonlinear=True)
    assert tests.freedom.tolist() == [0, 1, 2]
    assert tests.p_values[0] == 1


def test_the_forward_screen_finds_a_u_shape_and_skips_a_near_copy():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 200))
    x[:, 2] = 0.8 * x[:, 0] + 0.6 * x[:, 2]
    y = censor(rng.exponential(np.exp(1 - x[:, 0] - np.abs(x[:, 1]))), "interval", rng)
    chosen = forward_screen(Sieve(y, np.ones(600), "hazards"), x[:, :0], x, 30).tolist()
    assert chosen[:2] == [0, 1]
    assert 2 not in chosen
    assert len(chosen) <= 4
