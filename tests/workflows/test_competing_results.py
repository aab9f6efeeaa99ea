"""What a user gets from a study in which causes compete: its report, predictions, validation and pages."""

import json
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException

import survtrack as st
from survtrack.cohort.cohort import Cohort
from survtrack.cohort.recipe import Recipe
from survtrack.compose.catalog import make_pipeline
from survtrack.metrics.net_benefit import net_benefit
from survtrack.report.cautions import cautions
from survtrack.report.held_out import HeldOut
from survtrack.study.results.events import may_hide_competing
from survtrack.study.results.saved_model import SavedModel, incidence_prefixes
from survtrack.tracking.serving import save_mlflow_model
from tests.helpers import save_pipeline, simulate, simulate_causes, true_incidences
from tests.services import logged_runs

QUICK = {"models": "cox", "trials": 0, "folds": 3, "jobs": 1, "tracking.enabled": False, "progress": False}
OFFLINE = "tracking.enabled=false"


def causes_table(n, seed=0, names=("censored", "relapse", "death")):
    X, y, _ = simulate_causes(n, seed)
    event = np.array(names)[y.event + 2 * y.had_competing]
    return pd.DataFrame({"id": [f"s{seed}-{i}" for i in range(n)], "time": y.left, "event": event}).join(X)


def run(folder, table, **overrides):
    table.to_csv(folder / "cohort.csv", index=False)
    options = {"data.event_value": "relapse", "data.time_unit": "years", "taus": [1, 2]}
    return st.run_study(folder / "cohort.csv", folder / "out", **QUICK | options | overrides)


def validation_scores(folder):
    return pd.read_csv(Path(folder) / "scores.csv").set_index("metric")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    analyses = {
        "permutation_importance": {"shuffles": 3},
        "explanations": {"rows": 12, "shuffles": 2},
        "lime": {"subjects": 6, "samples": 200},
        "feature_addition": {"rankings": "permutation"},
        "subgroups": {"columns": "age"},
        "optimism": {"resamples": 20},
        "curve_errors": True,
    }
    return run(tmp_path_factory.mktemp("causes"), causes_table(900), analyses=analyses)


def test_the_report_names_the_event_and_what_competes(study):
    page = (study.folder / "report.html").read_text()
    y, _ = study.held_out("cox")
    assert not study.failures
    assert f"{y.event.sum()} with relapse and {y.had_competing.sum()} with competing death" in page
    assert "for the risk of relapse, with death competing" in page
    assert f"the risk of relapse is {st.aalen_johansen(y).incidence([2])[0]:.1%}" in page
    assert "cumulative incidence of relapse" in (study.folder / "paper/methods.txt").read_text()
    assert "Time lost MAE" in page
    assert [text for text in ("could not be drawn", "RMST", "every other way of leaving") if text in page] == []


def test_a_right_model_is_not_warned_of_and_deaths_are_not_censoring(study):
    assert not [text for text in cautions(study) if "calibration" in text or "censored" in text]
    assert HeldOut.of(study, "cox").d_calibration()[1] > 0.05


def test_each_cause_is_scored_as_if_it_were_the_event_of_interest(study, tmp_path):
    scores = study.scores_by_time.set_index(["cause", "model", "metric", "time"]).sort_index()["value"]
    assert scores.index.unique("cause").tolist() == ["death", "relapse"]
    folds = {"fold_file": str(study.folder / "folds.parquet")}
    other = run(tmp_path, causes_table(900), **{"data.event_value": "death"} | folds)
    turned = other.scores_by_time.set_index(["cause", "model", "metric", "time"]).sort_index()["value"]
    np.testing.assert_allclose(turned, scores, atol=1e-6)
    assert scores["death", "cox", "auc", 2] != pytest.approx(scores["relapse", "cox", "auc", 2], abs=1e-3)


def test_importance_is_of_the_absolute_risk(study):
    """Age has no part in the hazard of relapse, but the old die first."""
    falls = study.table("permutation_importance").groupby("feature")["importance"].mean()
    assert falls["marker"] > falls["age"] > 3 * abs(falls["noise"])
    assert study.table("lime")["feature"].tolist() == ["marker", "age", "noise"]
    shap = study.table("shap_values").query("feature == 'age'")
    assert shap["shap"].corr(shap["level"]) < -0.8


def test_shap_over_time_adds_up_to_the_incidence():
    X, y, _ = simulate_causes(200)
    model = st.make_model("cox").fit(X, y)
    found = st.shap_values(model, X[:3], X, times=[1, 2])
    np.testing.assert_allclose(found.prediction, model.predict_incidence(X[:3], [1, 2]))


def test_net_benefit_counts_a_competing_event_as_a_false_positive():
    y = st.Outcome.competing_risks([1, 1, 2, 2, 9, 9], [2, 2, 1, 1, 0, 0])
    predicted = np.array([0.9, 0.9, 0.9, 0.1, 0.9, 0.1])
    assert net_benefit(y, predicted, 5, np.array([0.2]))[0] == pytest.approx((1 - 3 * 0.25) / 6)


def test_predict_gives_each_cause_and_may_write_over_its_own_output(study, cli):
    new = causes_table(200, seed=1)
    new.to_csv("new.csv", index=False)
    for _ in range(2):
        code, said, _ = cli("predict", study.folder, "new.csv", "--times", "1,2", "--out", "p.csv")
        assert code == 0
    table = pd.read_csv("p.csv")
    curves = [f"{name}_{time}" for name in ("survival", "incidence", "incidence_of_death") for time in (1, 2)]
    assert table.columns.tolist() == ["id", "risk", *curves, "imputed", "problem"]
    assert "incidence_T is the risk of relapse" in said
    predicted = table[curves].to_numpy().reshape(-1, 3, 2)
    np.testing.assert_allclose(np.nansum(predicted, axis=1)[table["problem"].isna()], 1, atol=1e-6)
    assert np.nanmean(np.abs(predicted[:, 1:] - true_incidences(simulate_causes(200, 1)[2], [1, 2]))) < 0.03


def test_given_is_the_same_from_python_the_command_and_the_server(study, cli):
    new = causes_table(8, seed=1)
    new.to_csv("new.csv", index=False)
    options = ("--times", "24", "--given", "12", "--time-unit", "months", "--out", "p.csv")
    assert cli("predict", study.folder, "new.csv", *options)[0] == 0
    save_mlflow_model(SavedModel.load(study.folder), Path("served"))
    server = mlflow.pyfunc.load_model("served")
    served = server.predict(new, params={"times": [24], "given": 12, "time_unit": "months"})
    model = st.load_model(study.folder)
    before, after = model.predict_incidence(new, [1, 2]).T
    free, still_free = model.predict_survival(new, [1, 2]).T
    for table in (pd.read_csv("p.csv"), served):
        np.testing.assert_allclose(table["incidence_24"], (after - before) / free, atol=1e-6)
        np.testing.assert_allclose(table["survival_24"], still_free / free, atol=1e-6)
    np.testing.assert_allclose(server.predict(new)["incidence_2"], after)
    with pytest.raises(MlflowException, match="not after the given time"):
        server.predict(new, params={"given": 2.0})


@pytest.mark.parametrize(("given", "words"), [("2", "count from time zero"), ("-1", "negative"), ("nan", "finite")])
def test_a_given_time_that_cannot_be_meant_is_refused(study, cli, given, words):
    causes_table(8).to_csv("new.csv", index=False)
    code, _, error = cli("predict", study.folder, "new.csv", "--times", "1,2", "--given", given, "--out", "p.csv")
    assert (code != 0, words in error, Path("p.csv").exists()) == (True, True, False)


def test_a_subject_who_could_not_reach_the_given_time_spoils_no_other(study, cli):
    causes_table(3).assign(age=[0, 30, 1]).to_csv("new.csv", index=False)
    options = ("--times", "2", "--given", "1", "--allow-shift", "--out", "p.csv")
    assert cli("predict", study.folder, "new.csv", *options)[0] == 0
    table = pd.read_csv("p.csv")
    assert table["incidence_2"].notna().tolist() == [True, False, True]
    assert "no chance of being event-free" in table["problem"][1]


def test_causes_that_would_share_a_column_do_not():
    assert incidence_prefixes(["a", "x, y"]) == ["incidence", "incidence_of_x_y"]
    assert len(set(incidence_prefixes(["a", "x y", "x-y"]))) == 3


@pytest.mark.parametrize("given", [None, 1])
def test_a_subjects_page_leads_with_the_chance_of_each_event(study, cli, given):
    new = causes_table(3, seed=1)
    new.to_csv("new.csv", index=False)
    options = ("--given", given) if given else ()
    assert cli("explain", study.folder, "new.csv", "--subject", "s1-0", "--out", "page.html", *options)[0] == 0
    page = Path("page.html").read_text()
    model = st.load_model(study.folder)
    relapse, death = (model.predict_incidence(new, [2], cause, given)[0, 0] for cause in ("relapse", "death"))
    assert page.index(f"{relapse:.0%} for relapse, {death:.0%} for death") < page.index("Risk grade")
    assert ("if event-free at 1 year" in page) == bool(given)
    assert "counts as censoring" not in page


def test_validate_takes_other_names_for_the_competing_causes(study, cli):
    table = causes_table(600, seed=2)
    table.to_csv("same.csv", index=False)
    split = table["event"].mask((table["event"] == "death") & (table["noise"] > 0), "transplant")
    table.assign(event=split).to_csv("split.csv", index=False)
    for name in ("same", "split"):
        assert cli("validate", study.folder, f"{name}.csv", OFFLINE, "--time-unit", "years", "--out", name)[0] == 0
    scores = validation_scores("same")
    pd.testing.assert_frame_equal(validation_scores("split"), scores)
    assert scores.loc["observed_over_expected", "low"] < 1 < scores.loc["observed_over_expected", "high"]
    assert "incidence_of_death_2" in pd.read_parquet("same/predictions.parquet")
    assert "with competing death" in Path("same/report.html").read_text()


def test_validate_refuses_a_cohort_whose_outcomes_cannot_judge_the_model(study, cli):
    causes_table(200, 2, ("censored", "relapse", "censored")).to_csv("hidden.csv", index=False)
    code, _, error = cli("validate", study.folder, "hidden.csv", OFFLINE, "--out", "v")
    assert code != 0
    assert "read with no competing event" in error
    causes_table(200, 2).to_csv("other.csv", index=False)
    code, _, error = cli("validate", study.folder, "other.csv", OFFLINE, "--event-value", "death", "--out", "v")
    assert code != 0
    assert "event of interest is relapse" in error


def test_a_model_that_censored_deaths_is_validated_only_on_its_own_reading(tmp_path, cli):
    old = run(tmp_path, causes_table(300), **{"data.censored": "censored,death"})
    assert "every other way of leaving" in (old.folder / "report.html").read_text()
    causes_table(300, seed=2).to_csv("other.csv", index=False)
    code, _, error = cli("validate", old.folder, "other.csv", OFFLINE, "--censored", "censored", "--out", "v")
    assert (code, "knows one kind of event" in error) == (2, True)
    assert cli("validate", old.folder, "other.csv", OFFLINE, "--out", "v")[0] == 0


@pytest.mark.parametrize("has_causes", [True, False])
def test_a_model_without_a_recipe_needs_its_own_causes(has_causes, cli):
    X, y, _ = simulate_causes(200)
    save_pipeline(make_pipeline("cox").fit(X, y if has_causes else y.of_cause(0)), "cox", "model")
    causes_table(200, seed=2).to_csv("other.csv", index=False)
    own, other = ("censored", "censored,death")[:: 1 if has_causes else -1]
    command = ("validate", "model", "other.csv", OFFLINE, "--event-value", "relapse", "--out", "v", "--censored")
    assert "Code its outcome as that of training" in cli(*command, other)[2]
    assert cli(*command, own)[0] == 0


@pytest.mark.parametrize(
    ("column", "value", "applies"),
    [
        ("event", None, True),
        ("status", "relapse", True),
        ("status", "melanoma death", True),
        ("cancer_death", None, True),
        ("death", None, False),
        ("OS_STATUS", "1:DECEASED", False),
        ("vital_status", "Dead", False),
    ],
)
def test_the_note_on_competing_events_is_not_for_death_from_any_cause(column, value, applies):
    X, y = simulate(30)
    cohort = Cohort(np.arange(30).astype(str), X, y, recipe=Recipe(event=column, event_value=value))
    assert may_hide_competing(cohort) == applies


def test_a_signature_is_of_the_cause_specific_hazard_and_its_model_gives_the_risk(tmp_path):
    table = causes_table(500)
    result = run(tmp_path, table, models="lasso")
    formula = result.table("signature").set_index("feature")
    assert not result.failures
    assert formula.loc["marker", "coefficient"] == pytest.approx(0.8, abs=0.2)
    assert formula["coefficient"].get("age", 0) == pytest.approx(0, abs=0.2)
    assert result.table("signature_baseline") is None
    assert "cause-specific hazard of relapse" in (result.folder / "report.html").read_text()
    assert st.load_model(result.folder / "models/signature").causes_ == ("relapse", "death")


def test_survival_classes_are_refused_by_name(tmp_path):
    with pytest.raises(st.InputError, match="classes does not take competing risks"):
        run(tmp_path, causes_table(200), analyses={"classes": True})


def test_mlflow_has_each_causes_scores(tmp_path):
    result = run(tmp_path, causes_table(200), **{"tracking.enabled": True})
    _, runs = logged_runs()
    expected = result.scores_by_time.set_index(["model", "cause", "metric", "time"])["value"]
    assert runs["cox"].data.metrics["cause_death/auc_at_2"] == pytest.approx(expected["cox", "death", "auc", 2])
    assert runs["cohort"].data.params["event"] == "relapse"


def test_mgus2s_mean_risk_is_that_of_aalen_johansen(real_data, cli):
    table = real_data / "competing/mgus2/clinical.csv"
    quick = ("--models", "cox,weibull", "--trials", "0", "--jobs", "1", OFFLINE)
    assert cli("run", table, *quick[-1:], *quick[:-1], "--event-value", "progression", "--out", "out")[0] == 0
    assert cli("predict", "out", table, "--times", "120,240", "--out", "p.csv")[0] == 0
    predicted = pd.read_csv("p.csv")[["incidence_120", "incidence_240"]]
    # From R's survfit.
    np.testing.assert_allclose(predicted.mean(), [0.0637, 0.0998], atol=0.015)


def test_the_published_validation_in_breast_cancer(real_data, cli):
    """Van Geloven et al., BMJ 2022: recurrence by 5 years, with death competing."""
    published = json.loads((real_data.parent / "reference/competing/breast_van_geloven.json").read_text())["published"]
    development, validation = (
        real_data / f"competing/breast_{name}/clinical.csv" for name in ("development", "validation")
    )
    result = st.run_study(development, "out", **QUICK | {"data.event_value": "recurrence", "choose": "cox"})
    assert cli("validate", result.folder, validation, "horizon=5", OFFLINE, "--out", "v")[0] == 0
    scores = validation_scores("v")
    assert round(scores.loc["auc_at_horizon", "value"], 2) == published["auc"][0]
    assert round(scores.loc["observed_over_expected", "value"], 2) == published["oe"][0]
