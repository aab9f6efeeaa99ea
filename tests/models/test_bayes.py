"""The sparse model's sampler against its prior and brute force, and the dense models against Cox and the truth."""

import numpy as np
import pytest
from scipy import special
from scipy.signal import lfilter

from survtrack import Outcome, make_model
from survtrack.core.training import Features, TrainingSet
from survtrack.models.bayes import chain, moves, state, terms
from survtrack.models.bayes.evidence import Block, fit_blocks
from survtrack.models.bayes.linear import DenseLinear, _mode_in_all_columns
from survtrack.models.bayes.smooth import SmoothEffects
from survtrack.models.cox.cox import Cox
from tests.helpers import censor


def training_set(x, log_hazard, kind, rng):
    names = np.arange(x.shape[1]).astype(str)
    y = censor(rng.exponential(2 * np.exp(-log_hazard)), kind, rng)
    return TrainingSet(Features(x, names, names, np.zeros(len(names), bool)), y, np.ones(len(x)))


def unit_hazard_subjects(y, weight):
    within = np.where(y.exact, 1.0, np.where(y.event, y.right - y.left, 0.0))
    kind = np.select([y.exact, y.event], [state.EXACT, state.INTERVAL], state.CENSORED)
    return state.Subjects(
        np.append(y.left, within)[:, None], kind, np.full(len(y), weight), np.full(len(y), 1 / len(y))
    )


def columns_tried_unevenly(x):
    tried = np.array([0.7, 0.2, 0.1])
    return terms.Columns(np.ascontiguousarray(x.T), np.full(3, 1 / 3), tried, tried.cumsum())


@pytest.mark.parametrize("additivity", [1e-7, 1.0])
def test_the_likelihood_is_the_exponential_distributions(additivity):
    rng = np.random.default_rng(0)
    y, score, slopes = censor(rng.exponential(size=60), "mixed", rng), rng.uniform(-0.7, 1, 60), np.empty((2, 60))

    def by_hand(score):
        rate = 1 + score if additivity == 1 else np.exp(score)
        left, right = np.exp(-rate * y.left), np.exp(-rate * y.right)
        return np.log(np.where(y.exact, rate * left, left - right))

    subjects = unit_hazard_subjects(y, 1.0)
    value = state.log_likelihood(subjects, subjects.spans[:, 0].copy(), score, additivity, slopes)
    assert value == pytest.approx(by_hand(score).sum(), abs=1e-4)
    np.testing.assert_allclose(slopes[0], (by_hand(score + 1e-6) - by_hand(score)) / 1e-6, atol=1e-3)


def test_without_data_the_chain_returns_its_prior():
    rng = np.random.default_rng(0)
    subjects = unit_hazard_subjects(Outcome.right_censored(np.ones(5), np.zeros(5)), 0.0)
    columns = columns_tried_unevenly(rng.normal(size=(5, 3)))
    draws = chain.sample(subjects, columns, np.zeros(1), np.full((1, 1), 100.0), 6000, 4000, rng)
    filled = draws.terms[draws.terms[:, :, terms.SHAPE] != terms.EMPTY]
    assert len(filled) / 4000 == pytest.approx(chain.SLOTS / (1 + moves.EMPTY_SLOTS_PRIOR), rel=0.2)
    np.testing.assert_allclose(np.bincount(filled[:, terms.FIRST].astype(int)) / len(filled), 1 / 3, atol=0.03)
    assert filled[:, terms.KNOT].std() == pytest.approx(terms.KNOT_SPREAD, rel=0.05)
    assert draws.additivities.mean() == pytest.approx(0.5, abs=0.08)


def test_one_slots_posterior_matches_brute_force():
    rng = np.random.default_rng(0)
    x, slopes, shape = rng.normal(size=(30, 3)), np.empty((2, 30)), np.empty(30)
    subjects = unit_hazard_subjects(censor(rng.exponential(np.exp(-0.5 * x[:, 2])), "mixed", rng), 1.0)
    hazards, columns = subjects.spans[:, 0].copy(), columns_tried_unevenly(x)
    null = state.log_likelihood(subjects, hazards, np.zeros(30), 0.3, slopes)
    evenly, term, logs, scores = columns._replace(tried_so_far=columns.prior.cumsum()), np.zeros(9), [], []
    for _ in range(20_000):
        terms.draw_term(term, evenly, np.empty(0), rng)
        terms.standardise(term, columns.values, subjects.shares, shape)
        scores.append(shape * rng.normal(0, 0.5))
        logs.append(state.log_likelihood(subjects, hazards, scores[-1], 0.3, slopes) - null)
    odds = np.exp(special.logsumexp(logs)) / len(logs) / moves.EMPTY_SLOTS_PRIOR
    at = state.State(
        np.zeros((1, 9)), np.zeros((1, 30)), np.zeros(30), np.zeros(1), hazards, np.array([null, 0.3, 0.25, 1])
    )
    state.log_likelihood(subjects, hazards, at.score, 0.3, slopes)
    visited = []
    for _ in range(20_000):
        chain._sweep_slots(at, slopes, subjects, columns, 0.2, True, rng)
        visited.append([at.terms[0, terms.SHAPE] != terms.EMPTY, *at.score])
    share, *score = np.mean(visited, axis=0)
    assert 0.2 < share < 0.95
    assert share == pytest.approx(odds / (1 + odds), abs=0.03)
    np.testing.assert_allclose(score, share * special.softmax(logs) @ scores, atol=0.04)


@pytest.mark.parametrize("kind", ["right", "interval"])
def test_sparse_bayes_finds_a_bend_and_a_product_among_noise(kind):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(900, 200))
    truth = 1.2 * np.abs(x[:, 17]) + 0.7 * x[:, 90] * (1 + x[:, 151])
    data = training_set(x, truth - 1, kind, rng)
    model = make_model("sparse_bayes", random_state=0).fit_prepared(data[:400])
    found = model.records()["inclusion"]
    assert set(found["feature"][found["probability"] > 0.8]) == {"17", "90", "151"}
    assert np.corrcoef(model.predict(data.features[400:]), truth[400:])[0, 1] > 0.9


def test_the_learned_variances_are_near_the_true_ones_and_the_mode_is_coxs():
    rng = np.random.default_rng(0)
    x, coef = rng.normal(size=(600, 80)), np.append(rng.normal(0, 0.2, 40), np.zeros(40))
    x -= x.mean(axis=0)
    data = training_set(x, x @ coef, "mixed", rng)
    signal, noise = fit_blocks([Block(x[:, :40], 0.005), Block(x[:, 40:], 0.005)], data).variances
    assert signal == pytest.approx(np.mean(coef[:40] ** 2), rel=0.4)
    assert noise < signal / 10
    (found,), (variance,), log_baseline, _ = fit_blocks([Block(x, 0.005)], data)
    cox = Cox(alpha=1 / variance).fit_prepared(data)
    np.testing.assert_allclose(found, cox.coef_, atol=2e-3)
    from_zero = _mode_in_all_columns(x, np.full(80, np.sqrt(variance)), np.zeros(80), log_baseline, data)[0]
    np.testing.assert_allclose(from_zero, cox.coef_, atol=2e-3)


def test_with_more_columns_than_components_the_linear_member_is_still_ridge_regression():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(700, 430))
    data = training_set(x, x.sum(axis=1) * 0.06 + 0.5, "interval", rng)
    model = DenseLinear().fit_prepared(data)
    np.testing.assert_allclose(model.coef_, Cox(alpha=model.penalties_[0]).fit_prepared(data).coef_, atol=1e-3)


def test_the_smooth_member_follows_a_logarithm_a_bend_and_a_product():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(1500, 6))
    truth = 0.6 * z[:, 0] + np.cos(1.5 * z[:, 1]) + 0.5 * z[:, 2] * z[:, 3]
    data = training_set(np.column_stack((np.exp(2 * z[:, 0]), z[:, 1:])), truth, "mixed", rng)
    risk = SmoothEffects().fit_prepared(data[:1000]).predict(data.features[1000:])
    assert np.corrcoef(risk, truth[1000:])[0, 1] > 0.93


def test_left_out_predictions_match_refits():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(120, 40))
    x -= x.mean(axis=0)
    data = training_set(x, x.sum(axis=1) * 0.2, "mixed", rng)
    (coef,), (variance,), _, left_out = fit_blocks([Block(x, 0.02)], data)
    refits = [x[i] @ Cox(alpha=1 / variance).fit_prepared(data[np.arange(120) != i]).coef_ for i in range(25)]
    assert np.abs(left_out[:25] - refits).mean() < np.abs(x[:25] @ coef - refits).mean() / 5


def test_the_linear_member_is_not_timid_where_outcomes_all_but_separate():
    rng = np.random.default_rng(0)
    x = lfilter([1.0], [1.0, -0.6], rng.normal(size=(1300, 400)), axis=1)
    data = training_set(x, x.sum(axis=1) * 0.15, "interval", rng)
    model, truth = DenseLinear().fit_prepared(data[:300]), np.exp(-np.exp(x[300:].sum(axis=1) * 0.15) / 2)
    predicted = model.survival(data.features[300:], np.ones(1))[:, 0]
    assert np.polyfit(predicted, truth, 1)[0] == pytest.approx(1, abs=0.15)
