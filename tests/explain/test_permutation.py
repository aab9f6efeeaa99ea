import numpy as np
import pandas as pd
import pytest

from survtrack import InputError, make_model, run_study
from survtrack.cohort.cohort import Cohort
from survtrack.explain import permutation
from survtrack.explain.permutation import permutation_importance
from tests.helpers import simulate

QUIET = {"trials": 0, "folds": 3, "jobs": 1, "tracking.enabled": False}


@pytest.mark.parametrize("copies_at_once", [1, 2, 3])
@pytest.mark.parametrize(
    ("name", "params"),
    [("cox", {}), ("rsf", {"n_estimators": 20, "max_depth": 2}), ("rsf", {"n_estimators": 1, "max_depth": 1})],
)
def test_equals_shuffling_the_users_own_columns(name, params, copies_at_once, monkeypatch):
    model, (X, y) = make_model(name, random_state=0, **params).fit(*simulate(300)), simulate(200, seed=1)
    monkeypatch.setattr("survtrack.metrics.permutation._VALUES_AT_ONCE", copies_at_once * model.prepare(X).values.size)
    found = permutation_importance(model, X, y, shuffles=3, seed=5)
    rng = np.random.default_rng(5)
    for shuffle in range(3):
        donors = X.iloc[rng.permutation(200)].reset_index(drop=True)
        for column in X:
            fall = model.score(X, y) - model.score(X.assign(**{column: donors[column]}), y)
            assert found.loc[column, shuffle] == pytest.approx(fall)


def test_too_many_omics_columns_are_shuffled_as_one(monkeypatch):
    monkeypatch.setattr(permutation, "MOST_SHUFFLED", 5)
    X, y = simulate(200)
    genes = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 9))).add_prefix("g")
    model = make_model("cox", preparer__omics=tuple(genes)).fit(X.join(genes), y)
    assert set(permutation_importance(model, X.join(genes), y).index) == {*X, "(all omics columns)"}


def test_a_study_ranks_planted_columns_first_and_gives_no_credit_for_overfitting():
    cohort = Cohort(np.arange(400).astype(str), *simulate(400, "interval"))
    study = {"models": "cox,rsf", "settings.rsf.params": {"min_samples_leaf": 2, "n_estimators": 50}}
    result = run_study(study | QUIET, "out", cohort=cohort, analyses={"permutation_importance": {"models": "cox,rsf"}})
    means = result.table("permutation_importance").groupby(["model", "feature"])["importance"].mean()
    for model in ("cox", "rsf"):
        assert means[model].nlargest(2).index.tolist() == ["marker", "stage"]
        assert abs(means[model]["age"]) < 0.02
    assert "Permutation importance" in (result.folder / "report.html").read_text()


def test_an_unknown_model_is_refused_before_anything_is_fitted():
    study = {"data.table": "veterans", "models": "rsf", "analyses.permutation_importance.models": "rfs"}
    with pytest.raises(InputError, match=r"no model 'rfs'.*Did you mean 'rsf'"):
        run_study(study | QUIET, "out")


def test_among_many_columns_those_that_move_the_risk_most_keep_their_exact_importance(monkeypatch):
    X, y = simulate(300)
    X = X.join(pd.DataFrame(np.random.default_rng(0).normal(size=(300, 30))).add_prefix("g"))
    model = make_model("cox").fit(X, y)
    whole = permutation_importance(model, X, y)
    monkeypatch.setattr(permutation, "_SHORTLIST", 6)
    short = permutation_importance(model, X, y)
    assert len(short) == 6 and {"marker", "stage"} <= set(short.index)
    pd.testing.assert_frame_equal(short, whole.loc[short.index])
