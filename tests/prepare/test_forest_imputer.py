from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from survtrack import make_model
from survtrack.prepare.forest_imputer import StoredForest
from survtrack.prepare.preparer import Preparer
from survtrack.stats.trees.bins import binned
from survtrack.stats.trees.draws import Bagging
from survtrack.stats.trees.pools import pools_of
from survtrack.stats.trees.regression import grow_regression
from survtrack.storage import archive
from tests.helpers import simulate


def mixed_table(n, seed):
    """A table whose columns predict each other, and a copy with a fifth of two columns missing."""
    rng = np.random.default_rng(seed)
    a = rng.uniform(-2, 2, n)
    whole = pd.DataFrame({"a": a, "square": a**2 + rng.normal(0, 0.1, n), "band": pd.cut(a, 3, labels=[*"xyz"])})
    return whole, whole.mask((rng.random((n, 3)) < 0.2) & [False, True, True])


@pytest.fixture(scope="module")
def preparer():
    return Preparer(imputer="forest").fit(mixed_table(300, 0)[1])


def test_a_regression_tree_splits_its_rows_as_scikit_learns_does():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 9, (300, 4)).astype(float)
    target = np.sin(x[:, 0]) * x[:, 1] + rng.normal(size=300) - 5
    every_row = Bagging(np.arange(300), 300, 300, False)
    pools = pools_of(np.zeros(4, int), lambda size: size)
    grown, means = grow_regression(binned(x, np.arange(300))[0], target, every_row, 10, pools, np.array([0]))
    fitted = np.empty(300)
    for leaf in np.flatnonzero(grown.skip == 0):
        fitted[grown.members[grown.start[leaf] : grown.stop[leaf]]] = means[leaf]
    np.testing.assert_allclose(fitted, DecisionTreeRegressor(min_samples_leaf=10).fit(x, target).predict(x))


def test_a_forest_predicts_as_well_as_scikit_learns():
    x, new = np.random.default_rng(0).normal(size=(2, 2500, 4))
    theirs = RandomForestRegressor(50, min_samples_leaf=3, max_features=0.5, random_state=0)
    forests = StoredForest.fit(x[:400], np.abs(x[:400, :2])), theirs.fit(x[:400], np.abs(x[:400, :2]))
    own_error, their_error = (np.mean((forest.predict(new) - np.abs(new[:, :2])) ** 2) for forest in forests)
    assert own_error < 1.1 * their_error


def test_numbers_and_categories_of_new_rows_are_recovered(preparer):
    whole, holed = mixed_table(300, 1)
    truth, filled = preparer.transform(whole), preparer.transform(holed)
    assert "band=missing" not in filled.names
    error = filled.values - truth.values
    assert np.sqrt(np.mean(error[holed["square"].isna(), 1] ** 2)) < 0.3 * truth.values[:, 1].std()
    assert (error[holed["band"].isna(), 2:] == 0).all(axis=1).mean() > 0.9
    assert not error[holed.notna().all(axis=1)].any()


def test_a_row_is_filled_alone_and_the_same_after_loading(preparer):
    holed = mixed_table(30, 2)[1].assign(square=np.nan)
    Path("preparer.npz").write_bytes(archive.to_bytes(preparer))
    loaded = archive.load(Path("preparer.npz"), Preparer)
    np.testing.assert_array_equal(loaded.transform(holed[4:5]).values, preparer.transform(holed).values[4:5])
    assert np.isfinite(loaded.transform(holed.assign(a=np.nan, band="new")).values).all()


def test_the_outcome_changes_nothing_that_is_imputed():
    X, y = simulate(100)
    one, other = (make_model("cox", preparer__imputer="forest").fit(X, outcome) for outcome in (y, y[::-1]))
    assert archive.to_bytes(one.preparer_) == archive.to_bytes(other.preparer_)
    assert one.holds_training_rows()


@pytest.mark.parametrize("table", [pd.DataFrame({"only": [1, np.nan, 3]}), pd.DataFrame({"flat": [1, 1]})])
def test_with_nothing_to_predict_from_it_takes_the_median(table):
    np.testing.assert_array_equal(
        *(Preparer(imputer=i).fit(table).transform(table).values for i in ("forest", "median"))
    )
