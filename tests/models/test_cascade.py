"""The deep forest."""

import numpy as np
import pandas as pd
import pytest

from survtrack import Outcome, concordance, make_model
from survtrack.core.training import TrainingSet
from survtrack.models.forest.forests import RandomSurvivalForest
from tests.helpers import censor, simulate


@pytest.fixture
def forest_inputs(monkeypatch):
    """The training set of every forest, in the order of fitting."""
    seen: list[TrainingSet] = []
    fit = RandomSurvivalForest._fit
    monkeypatch.setattr(RandomSurvivalForest, "_fit", lambda self, data: (seen.append(data), fit(self, data)))
    return seen


def noise(n, p=10, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, p)), censor(rng.exponential(size=n), "right", rng)


def test_a_rows_summaries_do_not_depend_on_its_own_groups_outcomes(forest_inputs):
    X, y = noise(80)
    groups, changed = np.arange(80) // 2, [6, 7]
    # Censored in both versions, so that the times at which curves are read stay the same.
    event = y.event & ~np.isin(np.arange(80), changed)
    for end in (0.01, 9.0):
        outcome = Outcome.right_censored(np.where(groups == 3, end, y.left), event)
        make_model("deep_forest", levels=2, n_estimators=40, random_state=0).fit(X, outcome, groups)
    early, late = (data.features.values[:, 10:] for data in (forest_inputs[2], forest_inputs[6]))
    assert early.shape == (80, 8)
    np.testing.assert_allclose(early[changed], late[changed], atol=1e-9)
    assert (np.abs(early - late).max(axis=1)[groups != 3] > 1e-4).all()


def test_on_noise_no_level_is_handed_the_outcome(forest_inputs):
    X, y = noise(400)
    model = make_model("deep_forest", levels=4, n_estimators=60, random_state=0).fit(X, y)
    for data in forest_inputs[2::2]:
        assert max(concordance(y, -column) for column in data.features.values[:, 10:].T) < 0.58
    in_bag = model.levels_[0].summaries(model.prepare(X))
    assert concordance(y, -in_bag[:, 3]) > 0.75


def test_the_depth_is_that_of_the_best_held_out_loss():
    X, y = simulate(200)
    X = X.join(pd.DataFrame(noise(200, 100, seed=5)[0]).add_prefix("noise"))
    model = make_model("deep_forest", n_estimators=40, random_state=0).fit(X, y)
    assert len(model.levels_) == model.losses_.argmin() + 1 > 1
    assert (np.diff(model.losses_[: len(model.levels_)]) < 0).all()
    assert len(model.losses_) == min(len(model.levels_) + 1, model.max_levels)
    again = make_model("deep_forest", n_estimators=40, random_state=0, **model.settled_params()).fit(X, y)
    np.testing.assert_array_equal(again.predict(X), model.predict(X))


def test_one_level_is_the_mean_of_its_two_forests():
    X, y = simulate(150)
    model = make_model("deep_forest", levels=1, n_estimators=20, random_state=0).fit(X, y)
    forests = zip(("rsf", "extra_trees"), model.levels_[0].forests, strict=True)
    alone = [make_model(name, **forest.get_params()).fit(X, y).predict_survival(X, [1, 2]) for name, forest in forests]
    np.testing.assert_allclose(model.predict_survival(X, [1, 2]), np.mean(alone, axis=0))


@pytest.mark.parametrize("kind", ["right", "interval"])
def test_the_cox_head_gives_proportional_hazards(kind):
    model = make_model("deep_forest", head="cox", n_estimators=40, random_state=0).fit(*simulate(300, kind))
    X, y = simulate(400, kind, seed=1)
    hazards = -np.log(model.predict_survival(X, [0.5, 2]))
    assert np.ptp(hazards[:, 0] / hazards[:, 1]) < 1e-9
    assert model.score(X, y) > 0.68
