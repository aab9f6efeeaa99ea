"""What every model in the catalog must do. A new entry is tested here with no further code."""

import functools
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.util import Surv

from survtrack import InputError, Outcome, make_model
from survtrack.compose.catalog import MODELS, SELECTORS
from survtrack.core.errors import BeyondFollowUpWarning
from survtrack.core.space import Range
from survtrack.models.base import SurvivalModel
from survtrack.storage import archive
from tests.helpers import simulate

TIMES = np.array([0, 0.3, 1, 1.7, 2.5])
NAMES = [*MODELS, *(f"{selector}+cox" for selector in SELECTORS)]

pytestmark = pytest.mark.parametrize("name", NAMES)


def quick(name):
    model = make_model(name, random_state=0)
    return model.set_params(**model.search_shortcuts)


@functools.cache
def fitted(name, kind="right"):
    return make_model(name, random_state=0).fit(*simulate(300, kind))


def predictions(model, X):
    return np.column_stack((model.predict(X), model.predict_survival(X, TIMES), model.predict_rmst(X, TIMES)))


def assert_valid(model, X):
    risk, survival, rmst = model.predict(X), model.predict_survival(X, TIMES), model.predict_rmst(X, TIMES)
    assert risk.shape == (len(X),)
    assert survival.shape == rmst.shape == (len(X), len(TIMES))
    assert np.isfinite(risk).all()
    assert ((survival >= 0) & (survival <= 1)).all()
    assert (np.diff(survival) <= 1e-7).all()
    assert ((rmst >= 0) & (rmst <= TIMES)).all()
    assert (np.diff(rmst) >= -1e-12).all()


@pytest.mark.parametrize("kind", ["right", "mixed"])
def test_learns_a_plain_signal_and_gives_valid_curves(name, kind):
    X, y = simulate(500, kind, seed=1)
    if kind == "mixed" and make_model(name).refusal(y):
        with pytest.raises(InputError, match="interval-censored"):
            make_model(name).fit(X, y)
        return
    model = fitted(name, kind)
    assert_valid(model, X)
    assert model.score(X, y) == 0.5 if name == "km" else model.score(X, y) > 0.68
    truth = np.exp(-0.5 * np.exp(X["marker"] + 0.7 * (X["stage"] == "late")))
    assert model.predict_survival(X, [1]).mean() == pytest.approx(truth.mean(), abs=0.07)


def test_rmst_is_the_area_under_the_curve(name):
    X, grid = simulate(20, seed=1)[0], np.linspace(0, 2, 2001)
    area = np.trapezoid(fitted(name).predict_survival(X, grid), grid)
    np.testing.assert_allclose(fitted(name).predict_rmst(X, [2])[:, 0], area, atol=0.01)


def test_a_prediction_depends_on_its_own_row_alone(name):
    X, model = simulate(40, seed=1)[0], fitted(name)
    together = predictions(model, X)
    np.testing.assert_allclose(predictions(model, X[7:8]), together[7:8], atol=1e-5)
    np.testing.assert_allclose(predictions(model, X.iloc[::-1, ::-1].assign(extra="x")), together[::-1], atol=1e-5)
    np.testing.assert_allclose(model.predict_survival(X, TIMES[::-1]), together[:, 5:0:-1], atol=1e-6)
    assert_valid(model, X.assign(site="unseen", age=np.nan, marker=36893.0))


def test_saves_and_loads_without_a_pickle(name):
    X, path = simulate(30, seed=1)[0], Path("model.npz")
    path.write_bytes(archive.to_bytes(fitted(name)))
    np.testing.assert_array_equal(predictions(archive.load(path, SurvivalModel), X), predictions(fitted(name), X))


def test_a_clone_with_the_same_seed_is_the_same_model(name):
    X, y = simulate(300)
    again = clone(fitted(name))
    with pytest.raises(NotFittedError):
        again.predict(X)
    np.testing.assert_array_equal(predictions(again.fit(X, y), X), predictions(fitted(name), X))


def test_works_in_scikit_learn_with_arrays(name):
    X, y = simulate(200)
    values = X[["marker"]].to_numpy()
    ours = cross_val_score(make_pipeline(StandardScaler(), quick(name)), values, y, cv=2, error_score="raise")
    theirs = cross_val_score(quick(name), values, Surv.from_arrays(y.event, y.left), cv=2, error_score="raise")
    assert min(*ours, *theirs) >= (0.5 if name == "km" else 0.6)


def test_takes_zero_times_groups_and_degenerate_columns(name):
    X, y = simulate(120)
    y = Outcome.right_censored(np.where(np.arange(120) < 6, 0, y.left), y.event)
    X = X.assign(flat=1.0, one="level", twin=X["marker"], separating=~y.event & (np.arange(120) % 3 == 0))
    assert_valid(quick(name).fit(X, y, groups=np.arange(120) // 2), X)
    assert_valid(quick(name).fit(X[["flat"]], y), X)


def test_weights_count(name):
    X, y = simulate(200)
    plain, weighted = (quick(name).fit(X, y, sample_weight=w) for w in (None, np.where(y.event, 1.0, 6.0)))
    assert weighted.predict_survival(X, [2]).mean() > plain.predict_survival(X, [2]).mean() + 0.05


def test_handles_delayed_entry_or_refuses_it_by_name(name):
    rng = np.random.default_rng(0)
    times, entry = rng.exponential(size=1500), np.maximum(rng.uniform(-0.5, 2, 1500), 0)
    seen = times > entry
    X, y = rng.normal(size=(seen.sum(), 2)), Outcome.right_censored(times[seen], np.ones(seen.sum()), entry[seen])
    if make_model(name).refusal(y):
        with pytest.raises(InputError, match="delayed entry"):
            make_model(name).fit(X, y)
    else:
        # Ignoring entry would give about 0.65.
        assert quick(name).fit(X, y).predict_survival(X, [1]).mean() == pytest.approx(np.exp(-1), abs=0.08)


def test_says_when_a_time_is_past_follow_up(name):
    with pytest.warns(BeyondFollowUpWarning):
        fitted(name).predict_survival(simulate(3)[0], [100])


def test_its_search_space_is_valid_and_its_parameters_are_checked(name):
    model = make_model(name)
    for parameter, values in model.search_space.items():
        for value in [values.low, values.high] if isinstance(values, Range) else values:
            assert model.checked(parameter, value) == value
    with pytest.raises(InputError, match="Did you mean 'random_state'"):
        make_model(name, random_sate=0)
    with pytest.raises(InputError, match="random_state='x'"):
        make_model(name, random_state="x")
