"""A user's models, through the same door as ours."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.svm import FastSurvivalSVM

import survtrack as st
from survtrack.compose import catalog
from survtrack.compose.own_models import as_model
from survtrack.storage.needs import needs_of
from survtrack.storage.round_trip import check_round_trip
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from survtrack.testing import check_model
from tests.helpers import cohort_table, simulate, simulate_causes

BOOSTING = "sksurv.ensemble:GradientBoostingSurvivalAnalysis"
SMALL = {"folds": 2, "inner_folds": 2, "trials": 0, "jobs": 1, "tracking": {"enabled": False}}


def study(models, out="out", **settings):
    return st.run_study("cohort.csv", out, models=models, progress=False, **SMALL | settings)


def identity(model):
    return make_plan(load_config("cohort.csv", {"models": {"mine": model}})).candidates[-1].fingerprint


@pytest.mark.parametrize(
    "model",
    [
        "cox",
        "my_models:Neighbours",
        "my_models:Net",
        "my_models:ExponentialNet",
        GradientBoostingSurvivalAnalysis(n_estimators=20, learning_rate=0.5, max_depth=1, subsample=0.8),
        RandomSurvivalForest(n_estimators=5, min_samples_leaf=20),
        CoxnetSurvivalAnalysis(n_alphas=5),
        FastSurvivalSVM(rank_ratio=0.0, fit_intercept=True),
    ],
    ids=lambda model: str(model)[:24],
)
def test_keeps_the_contract(model):
    check_model(model)


def test_the_contract_names_each_fault(my_models):
    class Faulty(my_models.Neighbours):
        takes_entry = True

        def _fit(self, data):
            self.points_ = data.features.values + np.random.default_rng().normal(size=data.features.values.shape) / 99
            self.events_, self.exposure_ = data.outcome.event, data.outcome.left

        def _risk(self, features):
            return features.values[:, 0].mean() - features.values[:, 0]

    with pytest.raises(AssertionError) as caught:
        check_model(Faulty, skip=["rmst"])
    failed = {line.partition(":")[0] for line in str(caught.value).splitlines()[1:] if not line.startswith(" ")}
    assert failed == {"learns", "own_row", "repeatable", "saves", "weights", "entry"}


def test_scikit_survivals_cox_predicts_as_ours_does():
    X, y = simulate(200)
    theirs, ours = as_model(CoxPHSurvivalAnalysis()).fit(X, y), st.make_model("cox").fit(X, y)
    times = [0, 1e-9, 1, y.follow_up]
    np.testing.assert_allclose(theirs.predict_survival(X, times), ours.predict_survival(X, times), atol=1e-6)


def test_competing_risks_fit_a_users_model_to_each_cause():
    X, y, _ = simulate_causes(200)
    theirs = catalog.make_pipeline("sksurv.linear_model:CoxPHSurvivalAnalysis").fit(X, y)
    ours = st.make_model("cox").fit(X, y)
    np.testing.assert_allclose(theirs.predict_incidence(X, [1, 2]), ours.predict_incidence(X, [1, 2]), atol=1e-6)
    check_round_trip(theirs, X)


def test_workers_tune_them_as_one_process_does_and_they_are_explained(my_models, cli, bare_report):
    settings = {
        "net": {"model": "my_models:Net", "params": {"max_epochs": 3}, "trials": 0},
        "boosting": {"model": BOOSTING, "params": {"n_estimators": 5}, "search": {"max_depth": [1, 2]}},
        "pca": {"model": my_models.pipeline, "search": {"pca__n_components": [1, 3]}},
        "near": {"model": my_models.Neighbours},
    }
    one = study(
        list(settings), settings=settings, trials=2, choose="boosting", analyses={"permutation_importance": True}
    )
    assert not one.failures
    assert set(one.tuned["parameter"]) == {"max_depth", "pca__n_components", "k"}
    assert len(one.table("permutation_importance"))
    two = study(list(settings), "two", settings=settings, trials=2, jobs=2, choose="near")
    pd.testing.assert_frame_equal(one.scores, two.scores)
    assert "scikit-survival" in " ".join(needs_of(Path("out/model/model.npz")).requirements)
    code, _, errors = cli("predict", "out", "cohort.csv", "--times", "1", "--out", "p.csv")
    names = errors.partition("--trust ")[2].partition(", or")[0]
    assert (code, "sksurv" in names) == (2, True)
    assert cli("predict", "out", "cohort.csv", "--times", "1", "--out", "p.csv", "--trust", names)[0] == 0


def test_a_saved_model_imports_nothing_until_it_is_trusted(bare_report, monkeypatch, cli):
    study("my_models:Neighbours", choose="Neighbours")
    X = cohort_table(5, seed=1)
    del sys.modules["my_models"]
    for trust in ([], ["my_model"], ["my_models.Net"]):
        with pytest.raises(st.InputError, match="--trust my_models"):
            st.load_model("out", trust=trust)
    assert "--trust my_models" in cli("explain", "out")[2]
    assert "--trust my_models" in cli("reproduce", "out")[2]
    assert needs_of(Path("out/model/model.npz")).trusted == ["my_models"]
    assert "my_models" not in sys.modules
    expected = st.load_model("out", trust="my_models").predict(X)
    assert cli("reproduce", "out", "--trust", "my_models")[0] == 0
    assert "Neighbours 3" in str(study("my_models:Neighbours", choose="Neighbours").notes)
    monkeypatch.setenv("SURVTRACK_TRUST", "other, my_models")
    np.testing.assert_array_equal(st.load_model("out").predict(X), expected)


def test_trust_does_not_reach_what_a_module_only_imports(my_models):
    from survtrack.core.trust import trusted_object, trusting

    with trusting("my_models"):
        assert trusted_object("my_models:Net") is my_models.Net
        for path in ("my_models:PCA", "my_models:np.load"):
            with pytest.raises(st.InputError, match="not survtrack's"):
                trusted_object(path)


def write_package(rate):
    Path("my_lab").mkdir(exist_ok=True)
    Path("my_lab/__init__.py").write_text("")
    Path("my_lab/unused.py").write_text(f"RATE = {rate}")
    Path("my_lab/patients.csv").write_text("id\n1\n")
    Path("my_lab/rates.py").write_text(f"import scipy\nRATE = {rate}")
    Path("my_lab/model.py").write_text(
        "import numpy as np, survtrack as st\nfrom . import rates\n"
        "class Flat(st.SurvivalModel):\n"
        "    def _fit(self, data): self.rate_ = rates.RATE\n"
        "    def _survival(self, features, times): return np.exp(-self.rate_ * np.outer(np.ones(len(features)), times))"
    )


def test_identity_follows_the_files_that_are_imported():
    write_package(1)
    first = identity("my_lab.model:Flat")
    Path("my_lab/unused.py").write_text("RATE = 7")
    assert identity("my_lab.model:Flat") == first
    write_package(2)
    with pytest.raises(st.InputError, match="has changed since it was imported"):
        identity("my_lab.model:Flat")
    importlib.reload(sys.modules["my_lab.rates"])
    assert identity("my_lab.model:Flat") != first


def test_its_needs_are_its_imported_files_and_libraries(bare_report):
    write_package(1)
    study({"flat": "my_lab.model:Flat"}, choose="flat")
    needs = needs_of(Path("out/model/model.npz"))
    assert needs.copy_code(Path("code")) == [str(Path("code/my_lab"))]
    assert sorted(os.listdir("code/my_lab")) == ["__init__.py", "model.py", "rates.py"]  # noqa: PTH208
    assert [pin.partition("==")[0] for pin in needs.requirements] == ["numpy", "scipy"]


def test_a_model_in_a_script_reaches_workers_and_its_code_is_its_identity():
    script = """
import numpy as np, survtrack as st
from survtrack.models.own.identity import identity_of
def rate(): return RATE
def define():
    exec('''class Flat(st.SurvivalModel):
        scale: float = 1.0
        def _fit(self, data): self.rate_ = rate() * self.scale
        def _survival(self, features, times): return np.exp(-self.rate_ * np.outer(np.ones(len(features)), times))
    ''', globals())
    return identity_of(Flat()).hash
RATE = 1
first = define()
assert define() == first
settings = dict(models={"flat": Flat(scale=0.5)}, folds=2, choose="flat", progress=False)
assert not st.run_study("cohort.csv", "out", jobs=2, tracking={"enabled": False}, **settings).failures
assert identity_of(Flat()).hash == first
assert st.load_model("out", trust="__main__").model_.rate_ == 0.5
RATE = 2
assert define() != first
try:
    st.run_study("cohort.csv", "other", register_as="flat", **settings)
except st.InputError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "Move it to a module" in done.stdout, done.stderr[-3000:]


def test_an_entry_point_names_a_model(cli):
    Path("lab-1.dist-info").mkdir()
    Path("lab-1.dist-info/METADATA").write_text("Name: lab\nVersion: 1\n")
    Path("lab-1.dist-info/entry_points.txt").write_text("[survtrack.models]\nnear = my_models:Neighbours\n")
    sys.path.append(str(Path.cwd()))
    config = load_config("cohort.csv", {"models": "near", "settings.near.params.k": 7})
    assert make_plan(config).candidates[-1].params["k"] == st.make_model("near", k=7).k == 7


def test_an_object_is_recorded_as_text_where_it_can_be():
    models = {"ours": st.make_model("cox", alpha=2.0), "theirs": CoxPHSurvivalAnalysis(ties="efron"), "cox": "cox"}
    models["steps"] = st.make_model("variance+cox", alpha=3.0, preparer__imputer="forest")
    config = load_config("cohort.csv", {"models": models})
    assert config.models == ["ours", "theirs", "cox", "steps"]
    assert {label: (own.model, own.params) for label, own in config.settings.items()} == {
        "ours": ("cox", {"alpha": 2.0}),
        "steps": ("variance+cox", {"alpha": 3.0, "preparer__imputer": "forest"}),
        "theirs": ("sksurv.linear_model.coxph:CoxPHSurvivalAnalysis", {"ties": "efron"}),
    }


def test_mistakes_are_refused_before_anything_is_written(my_models):
    with_lambda = make_pipeline(FunctionTransformer(lambda x: x), CoxPHSurvivalAnalysis())
    cohort_table(150, "interval").to_csv("intervals.csv", index=False)
    cohort_table(150).assign(w=np.arange(150) % 3 + 1).to_csv("weighted.csv", index=False)
    for model, data, complaint in [
        (with_lambda, {}, "cannot be saved"),
        (LinearRegression(), {}, "censored times"),
        ("my_models:CoxNet", {}, "needs an adapter"),
        ("my_models:np", {}, "is no model"),
        ("my_models:make_pipeline", {}, "defined in another package"),
        ({"model": "self_trained", "params": {"base": "my_models:Net"}}, {}, "is an import path"),
        ("my_modles:Net", {}, "cannot be imported"),
        ("Pipeline@12345678", {}, "object in the Python session"),
        ({"model": BOOSTING, "params": {"n_estimator": 5}}, {}, "Did you mean 'n_estimators'"),
        ("my_models:Neighbours", {"table": "intervals.csv"}, "does not take interval"),
        ("my_models:pipeline", {"table": "weighted.csv", "weight": "w"}, "does not take weights"),
        ("my_models:Net", {"table": "weighted.csv", "weight": "w"}, "does not take weights"),
    ]:
        with pytest.raises(st.InputError, match=complaint):
            study({"mine": model}, data=data)
        assert not Path("out").exists()


def made_elsewhere(result, model):
    rows = result.predictions[result.predictions["model"] == model]
    return rows.filter(regex=r"^(id|fold|risk|survival_|incidence_|competing)").sample(frac=1, random_state=0)


FROM_FILE = {"r": {"model": "predictions", "params": {"file": "r.csv"}}}


def test_predictions_from_a_file_score_as_the_model_that_made_them(bare_report):
    first = study("cox", "first")
    table = made_elsewhere(first, "cox")
    table.rename(columns=str.upper).to_csv("r.csv", index=False)
    second = study(FROM_FILE)
    same = ["c_index", "ibs"]
    np.testing.assert_allclose(second.means.loc["r", same], first.means.loc["cox", same])
    assert second.difference("r", "km", "ibs")["high"] < 0
    assert (second.chosen, "fitted elsewhere" in str(second.notes)) == ("km", True)
    curves = table.filter(like="survival_").columns
    for changed, complaint in [
        (table.assign(fold=1 - table["fold"]), "not the 75 that the study tests"),
        (table.iloc[1:], "not the 75 that the study tests"),
        (table.drop(columns=curves[-1]), "that reach"),
        (table.assign(**(1 - table[curves])), "never rise"),
        (table.assign(risk=np.nan), "risk must hold a number"),
        (table.drop(columns="fold"), "no column 'fold'"),
    ]:
        changed.to_csv("r.csv", index=False)
        with pytest.raises(st.InputError, match=complaint):
            study(FROM_FILE, "bad")


def test_predictions_of_competing_risks_from_a_file(bare_report):
    X, y, _ = simulate_causes(200)
    X.assign(time=y.left, event=y.event + 2 * y.had_competing).to_csv("cohort.csv", index=False)
    data = {"event_value": "1", "censored": "0"}
    first = study("cox", "first", data=data)
    table = made_elsewhere(first, "cox").rename(columns=lambda name: name.replace("competing1", "incidence_of_2"))
    table.to_csv("r.csv", index=False)
    same = ["c_index", "ibs", "log_likelihood"]
    np.testing.assert_allclose(study(FROM_FILE, data=data).means.loc["r", same], first.means.loc["cox", same])
