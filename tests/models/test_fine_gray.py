"""Fine-Gray and cause-specific Cox, against R's `crr` and `CSC`, brute force and known truth."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as draw
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from survtrack import InputError, Outcome, aalen_johansen, make_model
from tests.helpers import simulate, simulate_causes, true_incidences
from tests.stats.test_incidence import outcome_of, small_cohorts

TIMES = {"melanoma": [1000, 1826, 3000], "mgus2": [60, 120, 240]}


def cohort(real_data, name, cause):
    table = pd.read_csv(real_data / f"competing/{name}/clinical.csv")
    if name == "melanoma":
        X = table.assign(logthick=np.log(table["thickness"]))[["age", "sex", "logthick", "ulcer"]]
    else:
        table = table.dropna(subset="mspike")
        X = table.assign(male=1 * (table["sex"] == "M"))[["age", "male", "mspike"]]
    return X, Outcome.competing_risks(table["time"], table["event"], cause, "censored")


@pytest.mark.parametrize(
    ("name", "cause", "coefficients", "errors", "log_likelihood", "first_risks"),
    [
        (
            "melanoma", "melanoma_death", [0.00530396705606, 0.344187092023, 0.498187763492, 0.910714467919],
            [0.0092273508911, 0.28043954597, 0.167539503501, 0.310721659362], -266.290803783,
            [0.360933068256, 0.580306639871, 0.727854507804],
        ),
        (
            "mgus2", "progression", [-0.0169425281102, -0.213616036823, 0.888464123599],
            [0.00582979039059, 0.185201471939, 0.155231297304], -774.032494999,
            [0.0137633615764, 0.0259099016932, 0.040612122905],
        ),
        (
            "mgus2", "death", [0.058803879055, 0.36758690612, -0.153960684852],
            [0.00372472400605, 0.0672207503846, 0.0636916752653], -5490.43171701,
            [0.56246484556, 0.835027640888, 0.972470099657],
        ),
    ],
)  # fmt: skip
def test_equals_crr(real_data, name, cause, coefficients, errors, log_likelihood, first_risks):
    X, y = cohort(real_data, name, cause)
    model = make_model("fine_gray").fit(X, y)
    np.testing.assert_allclose(model.coef_, coefficients, rtol=1e-7)
    np.testing.assert_allclose(model.standard_errors_, errors, rtol=1e-7)
    assert model.log_likelihood_ == pytest.approx(log_likelihood, abs=1e-6)
    np.testing.assert_allclose(model.predict_incidence(X[:1], TIMES[name])[0], first_risks, rtol=1e-7)


@pytest.mark.parametrize(
    ("name", "cause", "coefficients", "first_risks"),
    [
        (
            "melanoma", "melanoma_death",
            [
                [0.0114505992156, 0.363404942679, 0.554952677957, 0.943653103031],
                [0.0750252667018, 0.346320535264, -0.0366890284637, 0.243943399624],
            ],
            [[0.391077864471, 0.599634005814, 0.714492876071], [0.11839807792, 0.140155706251, 0.16478350781]],
        ),
        (
            "mgus2", "progression",
            [[0.0163521876015, -0.00503002408629, 0.884078070234], [0.0652003029316, 0.388898878938, -0.0592602722144]],
            [[0.0180566938104, 0.0279890161272, 0.0319077373431], [0.571756847975, 0.84659839279, 0.96262451643]],
        ),
    ],
)  # fmt: skip
def test_cox_equals_cause_specific_cox_in_r(real_data, name, cause, coefficients, first_risks):
    X, y = cohort(real_data, name, cause)
    model = make_model("cox").fit(X, y)
    np.testing.assert_allclose([member.coef_ for member in model.in_effect().members_], coefficients, rtol=1e-6)
    # R multiplies 1 - dH where we take exp(-dH), which differs most for a subject at high risk, as this one is.
    risks = [model.predict_incidence(X[:1], TIMES[name], own)[0] for own in y.causes]
    np.testing.assert_allclose(risks, first_risks, atol=0.01)


def naive_log_likelihood(y, linear, weights):
    def followed(time):
        censorings = np.unique(y.left[~y.of_any_cause.event & (y.left < time)])
        lost = [weights[~y.of_any_cause.event & (y.left == u)].sum() / weights[y.left >= u].sum() for u in censorings]
        return np.prod(1 - np.array(lost))

    own = np.array([followed(time) for time in y.left])
    total = 0.0
    for i in np.flatnonzero(y.event):
        share = np.where(y.left >= y.left[i], 1, y.had_competing * own[i] / own)
        total += weights[i] * (linear[i] - np.log(share * weights @ np.exp(linear)))
    return total


@given(small_cohorts, draw.integers(0, 9))
def test_on_tiny_tied_cohorts_it_maximises_the_likelihood_and_risks_are_coherent(rows, seed):
    y, rng = outcome_of([(0, 1), (6, 1), (2, 3), *rows]), np.random.default_rng(seed)
    X, weights = rng.normal(size=(len(y), 2)), rng.uniform(0.5, 2, len(y))
    model = make_model("fine_gray", alpha=1.0).fit(X, y, sample_weight=weights)
    x = model.prepare(X).values

    def penalised(beta):
        return naive_log_likelihood(y, x @ beta, weights) - beta @ beta / 2

    assert model.log_likelihood_ == pytest.approx(naive_log_likelihood(y, x @ model.scaled_coef_, weights))
    for nudge in 1e-3 * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]):
        assert penalised(model.scaled_coef_ + nudge) < penalised(model.scaled_coef_)
    risks = model.incidences(model.prepare(np.vstack((X, 30 * X))), np.arange(0, 8, 0.25))
    assert risks.min() >= 0 and np.diff(risks).min() >= -1e-12 and risks.sum(axis=1).max() <= 1 + 1e-12


def test_a_known_truth_is_recovered_and_the_errors_are_the_spread_of_estimates():
    rng = np.random.default_rng(0)
    fits = []
    for _ in range(200):
        x, chance = rng.normal(size=400), rng.random(400)
        # F(t) = 1 - (1 - (1 - exp(-t)) / 2) ^ exp(0.7 x)
        reached = 2 * (1 - (1 - chance) ** np.exp(-0.7 * x))
        time = np.where(reached < 1, -np.log1p(-np.minimum(reached, 1 - 1e-12)), rng.exponential(np.exp(-x)))
        end = rng.uniform(0, 3, 400)
        y = Outcome.competing_risks(np.minimum(time, end), np.where(reached < 1, 1, 2) * (time < end))
        model = make_model("fine_gray").fit(x[:, None], y, sample_weight=rng.uniform(0.2, 3, 400))
        fits.append((model.coef_[0], model.standard_errors_[0]))
    estimates, errors = np.transpose(fits)
    assert estimates.mean() == pytest.approx(0.7, abs=0.03)
    assert errors.mean() == pytest.approx(estimates.std(), rel=0.15)


def test_weights_are_repeated_rows_of_one_group():
    X, y, _ = simulate_causes(150)
    weights = 1 + np.arange(150) % 3
    rows = np.repeat(np.arange(150), weights)
    weighted = make_model("fine_gray").fit(X, y, sample_weight=weights)
    repeated = make_model("fine_gray").fit(X.to_numpy()[rows], y[rows], groups=rows)
    np.testing.assert_allclose(repeated.coef_, weighted.coef_)
    np.testing.assert_allclose(repeated.standard_errors_, weighted.standard_errors_)


def test_with_one_cause_it_is_cox_with_breslows_ties():
    X, y = simulate(200)
    X, y = X[["marker"]], Outcome.right_censored(y.left.round(1), y.event)
    theirs = CoxPHSurvivalAnalysis(ties="breslow").fit(X, Surv.from_arrays(y.event, y.left))
    model = make_model("fine_gray").fit(X, y)
    np.testing.assert_allclose(model.coef_, theirs.coef_, rtol=1e-6)
    np.testing.assert_allclose(model.predict_survival(X[:1], [1])[0], theirs.predict_survival_function(X[:1])[0](1))


def test_the_competing_cause_follows_its_own_columns():
    X, y, hazards = simulate_causes(3000)
    times = [0.5, 1, 3]
    death = make_model("fine_gray").fit(X, y).predict_incidence(X, times, "death")
    assert np.abs(death - true_incidences(hazards, times)[:, 1]).mean() < 0.03
    np.testing.assert_allclose(death.mean(axis=0), aalen_johansen(y).incidence(times, "death"), atol=0.02)


def test_a_cause_that_training_never_saw_has_no_risk():
    X, y, _ = simulate_causes(200)
    model = make_model("fine_gray").fit(X[~y.had_competing], y[~y.had_competing])
    assert not model.predict_incidence(X, [1, 2], "death").any()


def test_collinear_and_wide_columns_are_stabilised():
    X, y, _ = simulate_causes(120)
    twinned = make_model("fine_gray").fit(X.assign(twin=X["marker"]), y)
    assert twinned.stabilised_ == ["marker", "twin"]
    assert twinned.coef_[0] + twinned.coef_[3] == pytest.approx(make_model("fine_gray").fit(X, y).coef_[0], rel=0.05)
    noise = np.random.default_rng(1).normal(size=(240, 300))
    wide = make_model("fine_gray").fit(noise[:120], y)
    assert wide.standard_errors_ is None
    risks = wide.predict_incidence(noise[120:], [1])
    assert risks.mean() == pytest.approx(aalen_johansen(y).incidence([1])[0], abs=0.05)
    assert risks.std() < 0.1


def test_delayed_entry_is_refused_by_name():
    with pytest.raises(InputError, match="does not take delayed entry"):
        make_model("fine_gray").fit(*simulate_causes(100, has_entry=True)[:2])
