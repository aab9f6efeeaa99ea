"""Tests of fit: their statistics, their level and their power."""

import numpy as np
import pytest
from scipy import stats

from survtrack import InputError, Outcome
from survtrack.stats.parametric.goodness import Hypothesis, goodness_of_fit
from survtrack.stats.parametric.rounding import Rounding
from tests.helpers import simulate

TRUTH = stats.genpareto(-0.29, 0, 14.4)


def registry(times, rounding, rng):
    """About half are censored."""
    ends = rng.exponential(14, len(times))
    return Outcome.right_censored(rounding.recorded(np.minimum(times, ends)), times <= ends)


def test_without_censoring_the_statistics_are_the_classical_ones():
    times = np.random.default_rng(0).weibull(1.2, 150)
    ours = Hypothesis("exponential").statistics(Outcome.right_censored(times, np.ones(150)))
    for statistic, name in zip(ours, ("ks", "ad"), strict=False):
        theirs = stats.goodness_of_fit(stats.expon, times, known_params={"loc": 0}, statistic=name, n_mc_samples=1)
        assert statistic == pytest.approx(theirs.statistic, rel=1e-5)
    edges = np.append(0, np.sort(times)[14::15])
    expected = np.diff([np.minimum(times, edge).sum() for edge in edges]) / times.mean()
    assert ours[2] == pytest.approx(((15 - expected) ** 2 / expected).sum(), rel=1e-5)


@pytest.mark.parametrize("rounding", [Rounding(), Rounding(1.0, "down")], ids=["exact", "whole months"])
def test_a_true_model_is_rejected_about_one_time_in_twenty(rounding):
    rng = np.random.default_rng(0)
    samples = [registry(TRUTH.rvs(200, random_state=rng), rounding, rng) for _ in range(160)]
    p = np.array([goodness_of_fit(y, Hypothesis("pareto", 0.0, rounding), 19, k)["p"] for k, y in enumerate(samples)])
    # Three standard errors either side of 0.05, and of a uniform's mean.
    assert ((p <= 0.05).mean(axis=0) < 0.102).all()
    np.testing.assert_allclose(p.mean(axis=0), 0.525, atol=0.07)


def test_a_wrong_model_is_rejected():
    rng = np.random.default_rng(0)
    y = registry(rng.lognormal(2, 0.8, 600), Rounding(1.0), rng)
    assert (goodness_of_fit(y, Hypothesis("pareto", 0.0, Rounding(1.0)), 99)["p"] <= 0.02).all()


def test_the_step_is_read_off_the_times():
    days = np.random.default_rng(0).integers(0, 2000, 3000)

    def step(times):
        return Rounding.seen_in(Outcome.right_censored(times, np.ones(len(times)))).step

    assert step(days) == 1
    assert step(np.round(days / 30.4375, 2)) == pytest.approx(1 / 30.4375, rel=1e-3)
    assert step(np.random.default_rng(0).exponential(size=40)) == 0


def test_rounding_down_does_not_bias_the_fit():
    rng, rounding = np.random.default_rng(0), Rounding(3.0, "down")
    fit = Hypothesis("pareto", 0.0, rounding).fit(registry(TRUTH.rvs(40_000, random_state=rng), rounding, rng))
    np.testing.assert_allclose(fit.distribution().survival([6, 12, 24]), TRUTH.sf([6, 12, 24]), atol=0.01)


def test_intervals_are_refused():
    with pytest.raises(InputError, match="interval-censored"):
        goodness_of_fit(simulate(50, "interval")[1], Hypothesis("pareto"))
