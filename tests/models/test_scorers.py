"""The SVM, the XGBoost models, and the early stopping that they share."""

import numpy as np
import pytest
import xgboost
from hypothesis import given
from sksurv.svm import FastKernelSurvivalSVM, FastSurvivalSVM
from sksurv.util import Surv

from survtrack import Outcome, make_model
from survtrack.models.early_stopping import grow_in_step
from survtrack.models.svm.pairs import RankingLoss
from tests.helpers import censor, simulate, small_outcomes

NAMES = ["svm", "xgb_cox", "xgb_aft"]


def linear_cohort(n, p, effect=1.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, censor(rng.exponential(2 * np.exp(-effect * X[:, 0])), "right", rng)


@given(small_outcomes())
def test_the_ranking_loss_is_that_of_every_pair_in_turn(y):
    rng = np.random.default_rng(len(y))
    risk, weights = rng.integers(-4, 4, len(y)) / 2, rng.uniform(0.1, 2, len(y))
    pairs = np.outer(weights, weights) * (y.right[:, None] <= y.open_left)
    pairs /= pairs.sum() or 1
    slack = np.maximum(1 - risk[:, None] + risk, 0)
    value, gradient = RankingLoss(y, weights)(risk)
    assert value == pytest.approx((pairs * slack**2).sum() / 2, abs=1e-12)
    np.testing.assert_allclose(gradient, (pairs * slack).sum(axis=0) - (pairs * slack).sum(axis=1), atol=1e-12)


@pytest.mark.filterwarnings("ignore:Optimization did not converge")
@pytest.mark.parametrize(("kernel", "p"), [("linear", 5), ("linear", 150), ("rbf", 5)])
def test_the_svm_equals_scikit_survivals(kernel, p):
    X, y = linear_cohort(80, p)
    ours = make_model("svm", alpha=0.01, kernel=kernel, random_state=0).fit(X, y)
    settings = {"alpha": 0.01, "tol": 1e-10, "max_iter": 500}
    theirs = FastSurvivalSVM(**settings)
    if kernel == "rbf":
        theirs = FastKernelSurvivalSVM(gamma=ours.score_.gamma, **settings)
    theirs.fit(ours.prepare(X).bounded(), Surv.from_arrays(y.event, y.left))
    new = linear_cohort(30, p, seed=1)[0]
    assert np.ptp(ours.predict(new) - theirs.predict(ours.prepare(new).bounded())) < 2e-3


def test_boosted_cox_takes_the_newton_step_of_the_weighted_partial_likelihood():
    rng = np.random.default_rng(0)
    exposed, weights = np.arange(60) % 2, rng.uniform(0.5, 2, 60)
    time, entry = np.ceil(rng.exponential(4 / (1 + 2 * exposed))) + 1, rng.integers(0, 2, 60) * 1.5
    y, weights = Outcome.right_censored(time, rng.random(60) < 0.8, entry), weights / weights.mean()
    at_risk = (entry[:, None] < time) & (time[:, None] >= time)
    expected = weights * (at_risk @ (weights * y.event / (weights @ at_risk)))
    steps = np.bincount(exposed, weights * y.event) / np.bincount(exposed, expected) - 1
    one_tree = {"n_estimators": 1, "learning_rate": 1, "subsample": 1, "reg_lambda": 0, "random_state": 0}
    model = make_model("xgb_cox", **one_tree).fit(exposed[:, None], y, sample_weight=weights)
    np.testing.assert_allclose(model.predict([[0], [1]]), steps, atol=1e-5)


def test_boosted_aft_recovers_log_times_from_intervals_in_any_unit():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (1500, 2))
    y = censor(np.exp(0.8 * (X[:, 0] > 0) + rng.normal(0, 0.4, 1500)), "interval", rng)
    model = make_model("xgb_aft", random_state=0).fit(X, y)
    shift = model.scale_ * (model.predict(X[X[:, 0] < 0]).mean() - model.predict(X[X[:, 0] > 0]).mean())
    assert shift == pytest.approx(0.8, abs=0.1)
    in_days = make_model("xgb_aft", random_state=0).fit(X, Outcome.interval(y.left * 365, y.right * 365))
    np.testing.assert_allclose(in_days.predict(X), model.predict(X), atol=1e-3)


def test_boosted_aft_bears_far_outliers_among_tightly_grouped_times():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    time = np.append([1e-3, 1e4], 80 + X[2:, 0] + rng.normal(0, 0.5, 598))
    model = make_model("xgb_aft", random_state=0).fit(X, y := Outcome.right_censored(time, np.ones(600)))
    assert np.isfinite(model.losses_).all()
    assert model.score(X, y) > 0.8


@pytest.mark.parametrize("name", NAMES[1:])
def test_the_risk_is_the_boosters_margin(name):
    X, y = simulate(200)
    model = make_model(name, random_state=0).fit(X, y)
    margin = model.booster().predict(xgboost.DMatrix(model.prepare(X).values), output_margin=True)
    np.testing.assert_allclose(model.predict(X), model.margin_sign * margin, atol=1e-6)
    assert model.booster().num_boosted_rounds() == model.n_trees_


def test_growth_ends_when_patience_runs_out():
    runs = [iter([(loss + shift, f"{shift}:{loss}") for loss in (5, 3, 4, 2, 2, 6, 0)]) for shift in (0, 2)]
    best, losses, kept = grow_in_step(runs, patience=2)
    assert (best, losses.tolist(), kept) == (4, [6, 4, 5, 3, 3, 7], ["0:2", "2:2"])


@pytest.mark.parametrize("name", NAMES)
def test_noise_stops_growth_early_and_leaves_curves_near_the_marginal(name):
    new = linear_cohort(200, 30, seed=1)[0]
    noise, signal = (make_model(name, random_state=0).fit(*linear_cohort(300, 30, effect)) for effect in (0, 1.5))
    assert noise.losses_.argmin() < signal.losses_.argmin()
    assert noise.predict_survival(new, [1]).std() < 0.06 < 0.2 < signal.predict_survival(new, [1]).std()


@pytest.mark.parametrize("name", NAMES)
def test_columns_screened_from_noise_do_not_make_it_confident(name):
    X, y = linear_cohort(120, 1500, effect=0)
    model = make_model(f"univariate+{name}", random_state=0).fit(X, y)
    assert model.predict_survival(linear_cohort(200, 1500, seed=1)[0], [1]).std() < 0.08


@pytest.mark.parametrize("name", NAMES)
def test_one_event_gives_the_same_curve_to_all(name):
    X, y = linear_cohort(30, 3)
    model = make_model(name, random_state=0).fit(X, Outcome.right_censored(y.left, y.left == y.left.min()))
    np.testing.assert_allclose(model.predict_survival(X, [1]), 29 / 30, atol=0.01)
