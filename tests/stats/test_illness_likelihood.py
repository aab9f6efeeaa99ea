import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some
from scipy.integrate import quad

import survtrack as st
from survtrack.metrics.shares import Shares
from survtrack.stats.illness.baselines import shapes_for
from survtrack.stats.illness.likelihood import IllnessLikelihood
from survtrack.stats.npmle import marginal_curve
from tests.illness_helpers import simulate_illness, true_illness_risk

CASES = {"seed": some.integers(0, 10_000), "shape": some.sampled_from(["spline", "weibull"]), "entry": some.booleans()}


def _problem(seed, shape, entry):
    """Among the subjects are some with an exact onset, and some who are known to have died well."""
    X, y = simulate_illness(30, seed, entry=entry)
    is_sharp = np.arange(30) % 4 == 0
    y = st.Outcome.illness_death(np.where(is_sharp, y.undiagnosed_until, y.left), y.right, y.end, y.died, y.entry)
    rng = np.random.default_rng(seed)
    x = X.to_numpy()[:, :2]
    weights = rng.uniform(0.5, 2, 30)
    likelihood = IllnessLikelihood(x, y, weights, shapes_for(y, weights, shape))
    return x, y, likelihood, rng.uniform(-0.3, 0.3, len(likelihood.start))


def _by_integration(fitted, x, y):
    ratios = np.exp(fitted.coefficients @ x)
    left, until, end, died, entry = (own[0] for own in (y.left, y.undiagnosed_until, y.end, y.died, y.entries))

    def total(k, time):
        return ratios[k] * fitted.baselines[k](np.array([time]))[0]

    def rate(k, time):
        return (total(k, time) - total(k, time * (1 - 1e-7))) / (time * 1e-7)

    def well(time):
        return np.exp(sum(total(k, entry) - total(k, time) for k in (0, 1)))

    def onset(time):
        return well(time) * rate(0, time) * np.exp(total(2, time) - total(2, end))

    ill = onset(left) if y.exact[0] else quad(onset, left, until, epsrel=1e-5)[0]
    return np.log(ill * rate(2, end) ** died + (not y.event[0]) * well(end) * rate(1, end) ** died)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(**CASES)
def test_each_subjects_likelihood_is_that_of_adaptive_integration(seed, shape, entry):
    x, y, likelihood, at = _problem(seed, shape, entry)
    expected = [_by_integration(likelihood.transitions(at), x[i], y[[i]]) for i in range(12)]
    np.testing.assert_allclose(likelihood.of_each(at)[:12], expected, atol=2e-4)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(**CASES)
def test_derivatives_are_those_of_differences(seed, shape, entry):
    _, _, likelihood, at = _problem(seed, shape, entry)
    _, gradient, information = likelihood(at)
    pairs = [(likelihood(at + step), likelihood(at - step)) for step in 1e-5 * np.eye(len(at))]
    np.testing.assert_allclose(gradient, [(up[0] - down[0]) / 2e-5 for up, down in pairs], atol=1e-5)
    np.testing.assert_allclose(information, [(down[1] - up[1]) / 2e-5 for up, down in pairs], atol=1e-5)


@pytest.mark.parametrize("entry", [False, True])
def test_the_marginal_curve_and_the_shared_out_onsets_give_the_true_risk(entry):
    X, y = simulate_illness(8000, entry=entry, effect=0.0, gap=2.0)
    times = np.array([4.0, 8.0])
    true = true_illness_risk(X[:1], times, effect=0.0)[0]
    np.testing.assert_allclose(1 - marginal_curve(y).survival(times), true, atol=0.025)
    if not entry:
        np.testing.assert_allclose(Shares(y, times, np.ones(len(y))).values.mean(axis=0), true, atol=0.025)
        assert (y.right <= 8).mean() < true[1] - 0.08
