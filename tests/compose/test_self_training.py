"""Soft labels, and the student that learns from them."""

import numpy as np
import pytest
from hypothesis import given, strategies

from survtrack import InputError, Outcome, make_model
from survtrack.compose.soft_labels import tempered, with_soft_labels
from survtrack.core.training import TrainingSet
from survtrack.stats.npmle import marginal_curve
from tests.helpers import censor, simulate


def one_programme(n, rng):
    """Fifteen of 100 genes follow the hidden programme that sets the hazard. Unlabeled rows show which go together."""
    activity, X = rng.normal(size=n), rng.normal(size=(n, 100))
    X[:, :15] += 0.8 * activity[:, None]
    return X, censor(rng.exponential(1.5 * np.exp(-1.5 * activity)), "right", rng)


def test_the_student_beats_its_teacher_where_unlabeled_rows_carry_information():
    gains = []
    for seed in range(1000, 1030):
        rng = np.random.default_rng(seed)
        labelled, unlabeled, test = one_programme(40, rng), one_programme(200, rng)[0], one_programme(400, rng)
        model = make_model("dfsc", n_estimators=30, max_levels=2, random_state=seed)
        teacher = model.fit(*labelled).score(*test)
        gated = model.fit(*labelled, unlabeled=unlabeled).score(*test)
        student = model.set_params(validate=False).fit(*labelled, unlabeled=unlabeled).score(*test)
        uninformed = model.fit(*labelled, unlabeled=rng.permuted(unlabeled, axis=0)).score(*test)
        gains.append((student - teacher, gated - teacher, student - uninformed))
    means, errors = np.mean(gains, axis=0), np.std(gains, axis=0, ddof=1) / np.sqrt(len(gains))
    assert (means > 2 * errors).all(), (means, errors)


@given(strategies.integers(0, 1000), strategies.sampled_from([0.25, 0.5, 1, 3]))
def test_tempering_scales_log_odds_ratios_and_keeps_class_totals(seed, temperature):
    chances = np.random.default_rng(seed).dirichlet([2, 3, 8], 20)
    found = tempered(chances, temperature)
    np.testing.assert_allclose(found.sum(axis=1), 1)
    np.testing.assert_allclose(found.sum(axis=0), chances.sum(axis=0), atol=0.02)
    before, after = (np.diff(np.diff(np.log(table), axis=0), axis=1) for table in (chances, found))
    np.testing.assert_allclose(after, before / temperature, atol=1e-6)


@pytest.mark.parametrize("kind", ["right", "interval"])
def test_a_subjects_soft_labels_are_the_teachers_curve(kind):
    X, y = simulate(300, kind)
    teacher = make_model("cox").fit(X, y)
    data, others = TrainingSet(teacher.prepare(X), y, np.ones(300)), teacher.prepare(simulate(5, seed=1)[0])
    taught = with_soft_labels(data, others, teacher, 4, 1.0, 0.3, 0)
    np.testing.assert_array_equal(taught.outcome.right[:300], y.right)
    for subject in range(5):
        own = taught[taught.groups == 300 + subject]
        assert (own.features.values == others.values[subject]).all()
        assert own.weights.sum() == pytest.approx(0.3, abs=0.002)
        end = taught.outcome.left[300:].max()
        expected = teacher.survival(others[[subject]], np.array([end]))[0]
        np.testing.assert_allclose(marginal_curve(own.outcome, own.weights).survival([end]), expected, atol=0.005)


@pytest.mark.parametrize(
    ("base", "kind"),
    [("cox", "interval"), ("lasso", "right"), ("xgb_aft", "mixed"), ("svm", "right"), ("rsf", "mixed")],
)
def test_any_model_can_be_self_trained(base, kind):
    model = make_model("self_trained", base=base, validate=False, random_state=0)
    (X, y), unlabeled, test = simulate(200, kind), simulate(200, seed=2)[0], simulate(400, kind, seed=1)
    teacher = model.fit(X, y).predict_survival(test[0], [1])
    np.testing.assert_array_equal(teacher, make_model(base, random_state=0).fit(X, y).predict_survival(test[0], [1]))
    student = model.fit(X, y, unlabeled=unlabeled).predict_survival(test[0], [1])
    assert 0 < np.abs(student - teacher).mean() < 0.1
    assert student.mean() == pytest.approx(teacher.mean(), abs=0.04)
    assert model.score(*test) > 0.68


def test_a_student_that_does_worse_is_not_kept():
    (X, y), unlabeled = simulate(300), simulate(900, seed=2)[0]
    model = make_model("self_trained", base="cox", temperature=20, unlabeled_weight=1, random_state=0)
    record = model.fit(X, y, unlabeled=unlabeled).records()["self_training"]
    assert record["student_loss"] > record["teacher_loss"]
    assert not record["kept_student"]
    np.testing.assert_array_equal(model.predict(X), make_model("cox").fit(X, y).predict(X))


def test_on_shuffled_outcomes_inner_validation_shows_no_gain():
    """It would if soft labels knew the held-out outcomes."""
    gains = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        (X, y), unlabeled = one_programme(60, rng), one_programme(200, rng)[0]
        model = make_model("dfsc", n_estimators=30, levels=1, random_state=seed)
        teacher_loss, student_loss = model.fit(X, y[rng.permutation(60)], unlabeled=unlabeled).losses_
        gains.append(teacher_loss - student_loss)
    assert np.mean(gains) < 2 * np.std(gains, ddof=1) / np.sqrt(len(gains))


def test_delayed_entry_does_not_flatter_the_student():
    rng = np.random.default_rng(0)
    times, entry = rng.exponential(size=1500), np.maximum(rng.uniform(-0.5, 2, 1500), 0)
    y = Outcome.right_censored(times[times > entry], np.ones((times > entry).sum()), entry[times > entry])
    X = rng.normal(size=(2 * len(y), 2))
    model = make_model("self_trained", base="cox", validate=False, random_state=0)
    model.fit(X[::2], y, unlabeled=X[1::2])
    assert model.predict_survival(X, [1]).mean() == pytest.approx(np.exp(-1), abs=0.06)


def test_selectors_choose_the_unlabeled_rows_columns_too():
    rng = np.random.default_rng(0)
    labelled, unlabeled, test = one_programme(80, rng), one_programme(200, rng)[0], one_programme(300, rng)
    model = make_model("univariate+self_trained", base="cox", base_params={"alpha": 20}, random_state=0)
    assert np.isfinite(model.fit(*labelled, unlabeled=unlabeled).model_.losses_).all()
    assert model.set_params(validate=False).fit(*labelled, unlabeled=unlabeled).score(*test) > 0.72


def test_mistakes_are_named():
    X, y = simulate(60, "interval")
    with pytest.raises(InputError, match="Did you mean 'rsf'"):
        make_model("self_trained", base="rfs").fit(X, y)
    with pytest.raises(InputError, match="interval-censored"):
        make_model("self_trained", base="xgb_cox").fit(X, y)
    with pytest.raises(InputError, match="lacks column marker"):
        make_model("dfsc").fit(X, y, unlabeled=X.drop(columns="marker"))
