import numpy as np
import pytest

import survtrack as st
from survtrack.compose.catalog import MODELS, make_pipeline
from survtrack.compose.pipeline import Pipeline
from survtrack.storage import archive
from tests.helpers import simulate_causes, true_incidences

TIMES = [0.5, 1, 3]
_SMALL = {"n_estimators": 10, "n_networks": 1, "max_epochs": 30, "hidden_layer_sizes": (8, 8)}


@pytest.mark.parametrize("name", MODELS)
def test_every_model_gives_risks_that_add_up_and_are_stored(name, tmp_path):
    X, y, _ = simulate_causes(200)
    model = make_pipeline(name).set_params(random_state=0)
    model.set_params(**{key: value for key, value in _SMALL.items() if key in model.get_params()}).fit(X, y)
    relapse, death = (model.predict_incidence(X, TIMES, cause) for cause in (None, "death"))
    np.testing.assert_allclose(relapse + death + model.predict_survival(X, TIMES), 1, atol=1e-6)
    assert min(relapse.min(), death.min(), np.diff(relapse).min(), np.diff(death).min()) >= -1e-7
    assert relapse.mean(axis=0)[1] == pytest.approx(st.aalen_johansen(y).incidence([1])[0], abs=0.08)
    np.testing.assert_allclose(model.predict_incidence(X[:3], [1])[:, 0], relapse[:3, 1], atol=1e-6)
    (tmp_path / "model").write_bytes(archive.to_bytes(model))
    np.testing.assert_allclose(archive.load(tmp_path / "model", Pipeline).predict_incidence(X, TIMES), relapse)


@pytest.mark.parametrize("name", ["cox", "weibull", "auto"])
def test_absolute_risks_are_recovered(name):
    X, y, hazards = simulate_causes(3000)
    model, true = st.make_model(name, random_state=0).fit(X, y), true_incidences(hazards, TIMES)
    assert np.abs(model.predict_incidence(X, TIMES) - true[:, 0]).mean() < 0.02
    assert np.abs(model.predict_incidence(X, TIMES, "death") - true[:, 1]).mean() < 0.02


def test_a_later_start_forgets_the_past_under_constant_hazards():
    X, y, hazards = simulate_causes(3000, has_entry=True)
    model, starts = st.make_model("cox").fit(X, y), np.tile([0.5, 1.0], 1500)
    expected = np.where(starts == 1, *true_incidences(hazards, [1, 1.5])[:, 0].T)
    assert np.abs(model.predict_incidence(X, [2], given=starts)[:, 0] - expected).mean() < 0.02
    assert (model.predict_survival(X, [1, 2], given=1)[:, 0] == 1).all()
    with pytest.raises(st.InputError, match="count from time zero"):
        model.predict_incidence(X, [1], given=2)


def test_a_cause_that_training_never_saw_has_no_risk():
    X, y, _ = simulate_causes(200)
    model = st.make_model("cox").fit(X[~y.had_competing], y[~y.had_competing])
    assert not model.predict_incidence(X, TIMES, "death").any()
    with pytest.raises(st.InputError, match="no cause 'dead'"):
        model.predict_incidence(X, TIMES, "dead")
