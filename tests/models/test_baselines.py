"""DeepSurv, MTLR, DeepHit and Royston-Parmar, against flexsurv, brute force and known truth."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings, strategies
from sksurv.datasets import load_gbsg2

import survtrack as st
from survtrack.core.training import Features, TrainingSet
from survtrack.models.neural.baseline_losses import BinLoss, CoxLoss
from survtrack.models.neural.time_bins import TimeBins
from survtrack.stats.log_hazard_spline import LogSplineBaseline
from tests.helpers import censor, simulate, simulate_causes, true_incidences

NETWORKS = ["deepsurv", "mtlr", "deephit"]
SEEDS = strategies.integers(0, 10**6)

# From flexsurvspline(k = 2): the log-likelihood, two coefficients, their errors, and the first row's survival.
# Its errors come from finite differences, so it was given scaled columns.
FLEXSURV = {
    "right": [-2586.991, -0.004503108, 0.05875583, 0.00582364, 0.006755114, 0.9999758, 0.7200226, 0.4455761],
    "entry": [-2496.062, -0.003197803, 0.05120008, 0.005842683, 0.007185905, 0.9998418, 0.5971162, 0.3649677],
    "interval": [-1045.225, -0.004571528, 0.05946297, 0.005827064, 0.006768188, 0.9999111, 0.721512, 0.4473066],
}


def gbsg2(kind):
    X, data = load_gbsg2()
    time, event = data["time"], data["cens"]
    if kind == "interval":
        left = np.where(event, np.ceil(time / 180) * 180 - 180, time)
        return X[["age", "pnodes"]], st.Outcome.interval(left, np.where(event, left + 180, np.inf))
    entry = time * (np.arange(len(time)) % 4) / 5 if kind == "entry" else None
    return X[["age", "pnodes"]], st.Outcome.right_censored(time, event, entry)


@pytest.mark.parametrize("kind", FLEXSURV)
def test_royston_parmar_equals_flexsurv(kind):
    X, y = gbsg2(kind)
    model = st.make_model("royston_parmar").fit(X, y)
    ours = [
        model.log_likelihood_,
        *model.coef_,
        *model.standard_errors_,
        *model.predict_survival(X[:1], [30, 1000, 2500])[0],
    ]
    assert ours[0] == pytest.approx(FLEXSURV[kind][0], abs=1e-3)
    np.testing.assert_allclose(ours[1:], FLEXSURV[kind][1:], rtol=2e-3)


def test_royston_parmar_with_no_inner_knot_is_weibull():
    X, y = simulate(200, "mixed")
    weights = np.arange(200) % 3 + 1.0
    spline = st.make_model("royston_parmar", n_knots=0).fit(X, y, sample_weight=weights)
    weibull = st.make_model("weibull").fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(
        spline.predict_survival(X, [0, 0.5, 2]), weibull.predict_survival(X, [0, 0.5, 2]), atol=1e-5
    )


def test_royston_parmar_drops_knots_until_its_curves_fall():
    assert not LogSplineBaseline(np.arange(4.0), np.array([0, 3, 3.01, 6])).is_rising()
    rng = np.random.default_rng(0)
    times = np.append(rng.uniform(1, 1.2, 100), rng.uniform(20, 22, 100))
    X = rng.normal(size=(200, 1))
    model = st.make_model("royston_parmar", n_knots=4).fit(X, st.Outcome.right_censored(times, np.ones(200)))
    assert model.n_knots_ < 4
    assert (np.diff(model.predict_survival(X, np.linspace(0, 21, 500))) <= 0).all()


@settings(max_examples=25)
@given(SEEDS)
def test_the_cox_loss_equals_a_sum_over_risk_sets(seed):
    rng = np.random.default_rng(seed)
    entry = rng.integers(0, 3, 20).astype(float)
    time, event = entry + rng.integers(1, 4, 20), rng.random(20) < 0.6
    outputs, weights = rng.normal(size=20), rng.dirichlet(np.ones(20))
    expected = sum(
        weights[i] * (np.log(weights @ (np.exp(outputs) * (entry < time[i]) * (time >= time[i]))) - outputs[i])
        for i in np.flatnonzero(event)
    )
    loss = CoxLoss(st.Outcome.right_censored(time, event, entry))
    assert loss(torch.tensor(outputs[:, None]), torch.tensor(weights).float()).item() == pytest.approx(
        expected, abs=1e-5
    )


@settings(max_examples=25)
@given(SEEDS)
def test_deephits_loss_equals_its_likelihood_and_a_sum_over_pairs(seed):
    rng = np.random.default_rng(seed)
    time, cause = np.arange(24) // 6 + 1, np.append(rng.integers(0, 3, 22), [1, 2])
    cause[::6] = 1
    y, weights = st.Outcome.competing_risks(time, cause), rng.dirichlet(np.ones(24))
    bins = TimeBins(TrainingSet(Features.numbered(np.zeros((24, 1))), y, weights), 50, is_cumulative=False)
    outputs = torch.tensor(rng.normal(size=(24, bins.n_outputs))).float()
    risks = bins.curves(np.arange(5.0))(outputs).numpy()
    expected = 0.0
    for i, (t, k) in enumerate(zip(time, cause - 1, strict=True)):
        expected -= weights[i] * np.log(risks[i, k, t] - risks[i, k, t - 1] if k >= 0 else 1 - risks[i, :, t].sum())
        outlasts = (k >= 0) & ((time > t) | ((time == t) & (cause == 0)))
        expected += 2 * weights[i] * (weights * outlasts) @ np.exp((risks[:, k, t] - risks[i, k, t]) / 0.3)
    assert BinLoss(bins, y, 2.0, 0.3)(outputs, torch.tensor(weights).float()).item() == pytest.approx(
        expected, rel=1e-4
    )


@pytest.mark.parametrize("name", NETWORKS)
def test_learns_what_no_linear_model_can_and_nothing_from_noise(name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    y = censor(rng.exponential(np.exp(-1.5 * X[:, 0] * X[:, 1])), "right", rng)
    assert st.make_model(name, random_state=0).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.68
    noise = rng.normal(size=X.shape)
    fitted = st.make_model(name, random_state=0).fit(noise[:1000], y[:1000])
    assert fitted.score(noise[1000:], y[1000:]) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("name", [*NETWORKS, "royston_parmar"])
def test_recovers_each_causes_risk(name):
    X, y, hazards = simulate_causes(2000)
    # The ranking loss is no proper score: it pushes risks apart, past the truth.
    model = st.make_model(name, random_state=0, **{"ranking_weight": 0} if name == "deephit" else {}).fit(X, y)
    truth = true_incidences(hazards, [0.5, 2])
    for place, cause in enumerate(y.causes):
        error = np.abs(model.predict_incidence(X, [0.5, 2], cause) - truth[:, place]).mean()
        assert error < 0.4 * np.abs(truth[:, place] - truth[:, place].mean(axis=0)).mean()


@pytest.mark.parametrize("name", NETWORKS)
def test_lightnings_trainer_gives_the_same_network(name):
    X, y = simulate(150)
    lean, full = (st.make_model(name, random_state=0, trainer=loop).fit(X, y) for loop in ("lean", "lightning"))
    np.testing.assert_array_equal(lean.predict_survival(X, [1]), full.predict_survival(X, [1]))
