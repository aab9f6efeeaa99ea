"""Classifiers of survival time, against known class probabilities."""

import functools

import numpy as np
import pandas as pd
import pytest
import torch

from survtrack import InputError, Outcome, kaplan_meier, make_model
from survtrack.core.times.classes import TimeClasses
from survtrack.models.classes.evidence import possible_classes, weighted_classes
from survtrack.models.classes.module import class_losses
from tests.helpers import simulate

RATES = np.array([0.15, 0.5, 1.8])
TRUTH = -np.diff(np.exp(-np.outer(RATES, [0, 1, 2, np.inf])))


@functools.cache
def half_censored(n=12_000):
    rng = np.random.default_rng(0)
    grade = rng.integers(3, size=n)
    times, ends = rng.exponential(1 / RATES[grade]), rng.exponential(2, n)
    X = pd.DataFrame({"grade": grade.astype(str), "noise": rng.normal(size=n)})
    return X, Outcome.right_censored(np.minimum(times, ends), times <= ends)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("ann", {}),
        ("logistic_classifier", {}),
        ("boosting_classifier", {}),
        ("forest_classifier", {"n_estimators": 20, "min_samples_leaf": 100}),
        ("knn_classifier", {"n_neighbors": 200}),
    ],
)
def test_class_probabilities_and_later_survival_are_recovered_under_half_censoring(name, params):
    X, y = half_censored()
    assert y.event.mean() == pytest.approx(0.5, abs=0.02)
    model = make_model(name, cuts=(1, 2), random_state=0, **params).fit(X, y)
    X = X[:1500]
    np.testing.assert_allclose(pd.DataFrame(model.predict_proba(X)).groupby(X["grade"]).mean(), TRUTH, atol=0.03)
    later = pd.Series(model.predict_survival(X, [4])[:, 0]).groupby(X["grade"]).mean()
    np.testing.assert_allclose(later, np.exp(-4 * RATES), atol=0.05)


def test_both_uses_of_the_censored_give_back_kaplan_meier():
    y, edges = half_censored()[1], np.array([1.0, 2.0])
    curve = kaplan_meier(y)
    shares = -np.diff([1, *curve.survival(edges), 0])
    classes, weights = weighted_classes(y, edges, np.ones(len(y)))
    np.testing.assert_allclose(np.bincount(classes, weights) / len(y), shares)
    posterior = possible_classes(y, edges, curve)[0] * shares
    np.testing.assert_allclose((posterior / posterior.sum(axis=1, keepdims=True)).mean(axis=0), shares, atol=1e-6)


def test_an_event_or_a_censoring_on_a_cut_is_in_the_later_class():
    y = Outcome.right_censored([0, 11, 12, 24, 24, 30], [1, 1, 1, 1, 0, 0])
    edges = TimeClasses.of([12, 24], None).edges
    assert weighted_classes(y, edges, np.ones(6))[0].tolist() == [0, 0, 1, 2, 2, 2]
    np.testing.assert_array_equal(possible_classes(y, edges, kaplan_meier(y))[0], np.eye(3)[[0, 0, 1, 2, 2, 2]])


def test_cuts_in_months_are_right_on_a_table_in_days():
    X, y = simulate(300)
    days = Outcome.right_censored(y.left * 365.25, y.event, unit="days")
    plain = make_model("logistic_classifier", cuts=(1, 2)).fit(X, y)
    model = make_model("logistic_classifier", cuts=("24m", "12 months")).fit(X, days)
    columns = model.extra_predictions(model.prepare(X))
    assert list(columns) == ["p_under_12_months", "p_12_to_24_months", "p_24_months_or_more"]
    np.testing.assert_allclose(np.column_stack(list(columns.values())), plain.predict_proba(X))
    assert model.set_params(binary=True).fit(X, days).classes_.names == ["under 12 months", "12 months or more"]


@pytest.mark.parametrize(
    ("cuts", "message"),
    [
        (["12 months"], "unit of time is unknown"),
        ([12], "Nobody is known to be event-free at the cut of 12"),
        ([1e-9], "No event is known to come before"),
        (["12 moons"], "no length of time"),
        ([-1], "no length of time"),
    ],
)
def test_cuts_that_cannot_be_right_are_refused(cuts, message):
    with pytest.raises(InputError, match=message):
        make_model("ann", cuts=cuts).fit(*simulate(100))


@pytest.mark.parametrize("name", ["ann", "logistic_classifier", "boosting_classifier"])
def test_a_class_without_events_gets_next_to_no_probability(name):
    X, y = simulate(200)
    model = make_model(name, cuts=(1, 1 + 1e-9, 2), random_state=0).fit(X, y)
    assert model.predict_proba(X)[:, 1].max() < 0.02
    assert np.isfinite(model.predict_survival(X, [0.5, 1, 3])).all()


def test_a_late_year_of_diagnosis_is_not_taken_for_a_risk():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"year": rng.uniform(0, 4, 4000), "marker": rng.normal(size=4000)})
    times, ends = rng.exponential(3 * np.exp(-X["marker"])), 4 - X["year"]
    model = make_model("logistic_classifier", cuts=[2]).fit(
        X, Outcome.right_censored(np.minimum(times, ends), times <= ends)
    )
    assert model.ignored_ == ["year"]
    found = model.predict_proba(pd.DataFrame({"year": [0.5, 3.5], "marker": 0.0}))[:, 0]
    np.testing.assert_allclose(found, 1 - np.exp(-2 / 3), atol=0.05)


def test_the_loss_is_the_cross_entropy_for_known_classes_and_finite_for_a_lone_censored_row():
    logits = torch.tensor([[0.3, -1.0, 2.0], [80.0, 0.0, -80.0]], requires_grad=True)
    known = class_losses(logits, torch.eye(3)[[1, 2]].log())
    torch.testing.assert_close(known, torch.nn.functional.cross_entropy(logits, torch.tensor([1, 2]), reduction="none"))
    class_losses(logits[1:], torch.tensor([[0.0, 0.4, 1.0]]).log()).sum().backward()
    assert logits.grad.isfinite().all()


def test_batches_of_one_row_most_of_them_without_an_event_train():
    X, y = simulate(60)
    y = Outcome.right_censored(y.left, y.event & (np.arange(60) % 4 == 0))
    model = make_model("ann", batch_size=1, max_batches=None, max_epochs=2, random_state=0).fit(X, y)
    assert np.isfinite([model.training_loss_, model.validation_loss_]).all()


def test_training_stops_after_its_patience_and_connection_weights_sum_every_path():
    settings = {"hidden_layer_sizes": (5, 4), "learning_rate": 0.03, "patience": 3, "random_state": 0}
    model = make_model("ann", **settings).fit(*simulate(600))
    assert len(model.training_loss_) == len(model.validation_loss_) == model.validation_loss_.argmin() + 4
    paths = np.einsum("hi,gh,og->i", *map(np.abs, model.weights_))
    found = model.connection_weights()
    assert found["site"] == pytest.approx(100 * paths[model.sources_ == "site"].sum() / paths.sum(), rel=1e-5)
    assert found.sum() == pytest.approx(100)
