import numpy as np
import pandas as pd

from survtrack import make_model
from survtrack.explain.lime import lime
from tests.helpers import censor, simulate


def test_a_linear_models_weights_are_its_terms_against_the_mean():
    X, y = simulate(400)
    model = make_model("cox").fit(X, y)
    weights = lime(model, X[:5], X, samples=20_000)
    assert set(weights.columns) == set(X.columns)
    for column in ("marker", "stage"):
        own = model.predict(X[:5])
        replaced = [model.predict(X.iloc[[i] * 400].assign(**{column: X[column].to_numpy()})).mean() for i in range(5)]
        np.testing.assert_allclose(weights[column], own - replaced, atol=0.04)


def test_finds_the_columns_that_matter_among_more_than_it_weighs_at_once():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1500, 80))).add_prefix("g")
    model = make_model("cox").fit(X, censor(rng.exponential(np.exp(X["g70"] - X["g7"])), "right", rng))
    weights = lime(model, X[:1].assign(g7=1.5, g70=1.5), X).iloc[0]
    assert (weights.idxmax(), weights.idxmin(), weights.ne(0).sum()) == ("g7", "g70", 50)


def test_follows_a_u_shape_through_a_networks_own_screen():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 60))).add_prefix("g")
    y = censor(rng.exponential(np.exp(2 - 2 * X["g7"].abs())), "right", rng)
    model = make_model("dnn", n_networks=1, random_state=0).fit(X, y)
    weights = lime(model, X[:3].assign(g7=[-2.5, 0, 2.5]), X, samples=300)
    assert weights.abs().mean().idxmax() == "g7"
    assert np.sign(weights["g7"]).tolist() == [1, -1, 1]


def test_a_model_without_columns_has_no_weights():
    X, y = simulate(50)
    assert lime(make_model("km").fit(X, y), X[:2], X).shape == (2, 0)
