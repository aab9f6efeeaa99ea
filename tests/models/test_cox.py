import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sksurv.datasets import load_gbsg2
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from survtrack import Outcome, make_model
from survtrack.stats.spline_likelihood import SplineLikelihood
from tests.helpers import censor, reference_json, reference_table, simulate

ROWS = reference_table("cox_input.csv")


@pytest.mark.parametrize(
    "r", reference_table("coxph_univariate_efron.csv").to_dict("records"), ids=lambda r: r["feature"]
)
def test_one_column_equals_coxph(r):
    model = make_model("cox").fit(ROWS[[r["feature"]]], Outcome.right_censored(ROWS["time"], ROWS["event"]))
    (beta,), (error,) = model.coef_, model.standard_errors_
    assert (beta, model.log_likelihood_) == pytest.approx((r["beta"], r["loglik"]), abs=1e-8)
    assert error == pytest.approx(r["se"], abs=1e-8)


@pytest.mark.parametrize("case", ["plain", "weighted", "entered"])
def test_coefficients_and_curves_equal_coxph(case):
    r, X = reference_json("survival.json"), ROWS[["x1", "x3", "x4", "x5"]]
    y = Outcome.right_censored(ROWS["time"], ROWS["event"], r["entry"] if case == "entered" else None)
    model = make_model("cox").fit(X, y, sample_weight=None if case == "plain" else r["weight"])
    np.testing.assert_allclose(model.coef_, r["cox"][case]["coef"], atol=1e-8)
    np.testing.assert_allclose(model.standard_errors_, r["cox"][case]["se"], atol=1e-8)
    np.testing.assert_allclose(model.predict_survival(X[:5], r["times"]), r["cox"][case]["survival"], atol=1e-7)


@pytest.mark.parametrize(("columns", "alpha"), [(5, 7.0), (150, 500.0)])
def test_the_penalty_equals_scikit_survivals(columns, alpha):
    X, y = np.random.default_rng(0).normal(size=(60, columns)), simulate(60)[1]
    model = make_model("cox", alpha=alpha).fit(X, y)
    theirs = CoxPHSurvivalAnalysis(alpha, ties="efron").fit(model.prepare(X).values, Surv.from_arrays(y.event, y.left))
    np.testing.assert_allclose(model.scaled_coef_, theirs.coef_, atol=1e-6)


@pytest.mark.parametrize("kind", ["right", "interval"])
def test_collinear_and_separating_columns_are_named_and_stay_finite(kind):
    X, y = simulate(200, kind)
    X = X.assign(twin=2 * X["marker"], never=~y.event & (np.arange(200) % 2 == 0))
    model = make_model("cox").fit(X, y)
    assert set(model.stabilised_) == {"marker", "twin", "never"}
    assert np.abs(model.scaled_coef_).max() < 5


@pytest.mark.parametrize("kind", ["interval", "mixed"])
def test_interval_data_recover_a_weibull_truth(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 2))
    ratio = np.exp(X @ [0.8, -0.4])
    model = make_model("cox").fit(X, censor(1.5 * (rng.exponential(size=6000) / ratio) ** 0.5, kind, rng))
    assert (np.abs(model.coef_ - [0.8, -0.4]) < 3.5 * model.standard_errors_).all()
    times = np.array([0.5, 1, 2])
    assert np.abs(model.predict_survival(X, times) - np.exp(-np.outer(ratio, (times / 1.5) ** 2))).mean() < 0.012


def test_the_spline_likelihoods_derivatives_are_its_own():
    rng, y = np.random.default_rng(0), simulate(80, "mixed")[1]
    likelihood = SplineLikelihood(
        rng.normal(size=(80, 2)), Outcome.interval(y.left, y.right, y.left / 4), rng.random(80)
    )
    at = likelihood.start + rng.normal(0, 0.3, len(likelihood.start))
    _, gradient, information = likelihood(at)
    np.testing.assert_allclose(gradient, approx_fprime(at, lambda x: likelihood(x)[0]), atol=1e-4)
    np.testing.assert_allclose(-information, approx_fprime(at, lambda x: likelihood(x)[1]), atol=1e-4)


@pytest.mark.parametrize("params", [{}, {"preparer__imputer": "median"}])
def test_coefficients_are_in_the_users_units(params):
    X, y = load_gbsg2()
    numbers = X.select_dtypes("number")
    theirs = CoxPHSurvivalAnalysis(ties="efron").fit(numbers, y)
    model = make_model("cox", **params).fit(numbers, y)
    assert model.names_.tolist() == numbers.columns.tolist()
    np.testing.assert_allclose(model.coef_, theirs.coef_, rtol=1e-5)
