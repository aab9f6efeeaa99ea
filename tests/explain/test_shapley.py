import functools
import itertools
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from survtrack import make_model
from survtrack.explain.clusters import correlation_clusters, partition_shap
from survtrack.explain.columns import OTHERS
from survtrack.explain.sampling import sampled_shapley
from survtrack.explain.shapley import shap_values
from survtrack.models.forest import tree_shap
from tests.helpers import censor, simulate

TIMES = [0.5, 1.0, 2.0]
SMALL = {"rsf": {"n_estimators": 20}, "extra_trees": {"n_estimators": 20}}


@functools.cache
def fitted(name, kind="right"):
    return make_model(name, random_state=0, **SMALL.get(name.rpartition("+")[2], {})).fit(*simulate(250, kind))


def by_definition(worth, n_players):
    """Shapley values from the worth of every coalition."""
    values = np.zeros((n_players, *np.shape(worth(()))))
    for player in range(n_players):
        others = [other for other in range(n_players) if other != player]
        for size in range(n_players):
            for coalition in itertools.combinations(others, size):
                gain = worth((*coalition, player)) - worth(coalition)
                values[player] += gain / n_players / math.comb(n_players - 1, size)
    return values


def replacing(predict, own, background):
    return lambda coalition: predict(np.where(np.isin(np.arange(len(own)), coalition), own, background)).mean(axis=0)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *itertools.product(["rsf", "extra_trees", "cox"], ["right", "interval"]),
        *itertools.product(["km", "univariate+rsf", "pareto", "xgb_cox", "xgb_aft"], ["right"]),
    ],
)
def test_values_add_up_to_the_prediction_under_the_users_names(name, kind):
    model, background, X = fitted(name, kind), simulate(250)[0], simulate(6, seed=1)[0]
    risk, curve = shap_values(model, X, background), shap_values(model, X, background, TIMES)
    np.testing.assert_allclose(risk.prediction, model.predict(X), rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(curve.prediction, model.predict_survival(X, TIMES), atol=1e-6)
    assert set(risk.names) <= set(X.columns)
    assert name == "km" or risk.importance.idxmax() == curve.importance.idxmax() == "marker"


@pytest.mark.parametrize("name", ["rsf", "cox", "xgb_cox", "xgb_aft"])
def test_exact_explainers_match_the_definition(name):
    model = fitted(name)
    own, background = model.prepare(simulate(1, seed=1)[0]), model.prepare(simulate(15)[0])
    worth = replacing(lambda values: model.predict(replace(own, values=values)), own.values[0], background.values)
    expected = pd.Series(by_definition(worth, len(own.names))).groupby(own.sources).sum()
    found = shap_values(model, own, background)
    np.testing.assert_allclose(found.values[0], expected[found.names], atol=1e-4)


def test_a_forests_survshap_matches_the_definition_with_absent_columns_averaged_over_branches(monkeypatch):
    monkeypatch.setattr(tree_shap, "_NODE_VALUES_AT_ONCE", 100)
    X, y = simulate(120)
    model = make_model("rsf", n_estimators=3, random_state=0).fit(X[["marker", "age", "stage"]], y)
    trees, own = model.trees_, model.prepare(X[:1])

    def curve(node, present):
        left = node + trees.skip[node]
        if left == node:
            return 1 - trees.total_fallen(np.array([[node]], np.uint32), np.array(TIMES))[0]
        if trees.column[node] in present:
            return curve(left + (own.values[0, trees.column[node]] > trees.threshold[node]), present)
        return sum(trees.n_rows[child] * curve(child, present) for child in (left, left + 1)) / trees.n_rows[node]

    expected = by_definition(lambda present: np.mean([curve(root, present) for root in trees.roots], axis=0), 3)
    np.testing.assert_allclose(shap_values(model, own, X, TIMES).values[0], expected, atol=1e-6)


def test_dealing_background_rows_among_the_trees_barely_moves_the_values(monkeypatch):
    X, y = simulate(250)
    model = make_model("rsf", n_estimators=200, random_state=0).fit(X, y)
    dealt = shap_values(model, X[:10], X)
    monkeypatch.setattr(tree_shap, "_ROWS_A_HAND", 100)
    exact = shap_values(model, X[:10], X)
    np.testing.assert_allclose(dealt.prediction, model.predict(X[:10]), rtol=1e-5)
    assert 0 < np.abs(dealt.values - exact.values).max() < 0.02 * np.abs(exact.values).max()


def test_trees_too_large_for_background_rows_still_add_up(monkeypatch):
    monkeypatch.setattr("survtrack.models.forest.forests.MOST_NODES_WITH_BACKGROUND", 3)
    X = simulate(10, seed=1)[0]
    np.testing.assert_allclose(shap_values(fitted("rsf"), X, X).prediction, fitted("rsf").predict(X))


@pytest.mark.parametrize(("triple", "tolerance"), [(0, 1e-9), (1, 0.06)])
def test_sampling_is_exact_for_pairwise_interactions_and_close_beyond(triple, tolerance):
    def predict(x):
        return (np.sin(x[:, 0]) + x[:, 1] * x[:, 2] + triple * x[:, 0] * x[:, 1] * x[:, 3])[:, None]

    rng = np.random.default_rng(0)
    own, background = np.array([[1.0, -1.0, 0.5, 1.5]]), rng.normal(size=(1000, 4))
    values, _ = sampled_shapley(predict, own, background, np.arange(4), lambda: rng.permutation(4))
    np.testing.assert_allclose(values[0], by_definition(replacing(predict, own[0], background), 4), atol=tolerance)


def correlated(n=400):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd"))
    X["b"] = -X["a"] + 0.3 * X["b"]
    X["sign"] = np.where(X["c"] > 0, "up", "down")
    return X, censor(rng.exponential(np.exp(-X["a"] * X["d"] - X["c"])), "right", rng)


def test_clusters_join_columns_by_the_size_of_their_correlation():
    X, y = correlated()
    clusters = correlation_clusters(make_model("km").fit(X, y).prepare(X), X.columns.to_numpy())
    np.testing.assert_allclose(clusters.correlation.iloc[:4, :4], X.iloc[:, :4].corr())
    members = {frozenset(group.index) for _, group in clusters.labels().groupby(clusters.labels())}
    assert members == {frozenset("ab"), frozenset(["c", "sign"]), frozenset("d")}


def test_a_partition_gives_a_cluster_the_shapley_value_that_it_would_have_as_one_column():
    X, y = correlated()
    model = make_model("rsf", n_estimators=20, random_state=0).fit(X, y)
    own, background = model.prepare(X[:1]), model.prepare(X[:60])
    found = partition_shap(model, own, background, correlation_clusters(background, np.array(["a", "b"])))
    worth = replacing(lambda values: model.predict(replace(own, values=values)), own.values[0], background.values)
    expected = by_definition(lambda sides: worth([c for side in sides for c in ([0, 1], [2, 3, 4])[side]]), 2)
    assert found.names.tolist() == ["a", "b", OTHERS]
    np.testing.assert_allclose([found.values[0, :2].sum(), found.values[0, 2]], expected)
