import base64
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from survtrack import InputError, Outcome, kaplan_meier, make_model, run_study
from survtrack.analyses.base import ComparedStudy
from survtrack.analyses.cohort.cohort_table import COHORT_TABLE, CohortTable
from survtrack.analyses.importance import feature_addition
from survtrack.analyses.importance.explanations import analysis as explanations
from survtrack.analyses.running import choose_analyses
from survtrack.cohort.cohort import Cohort
from survtrack.explain.subject import explain_subject
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from survtrack.study.running.tasks import Task, fit_task
from survtrack.workflows import explain
from tests.helpers import censor, simulate
from tests.helpers import cohort_table as table_of

ODD_NAME = "<b>$age$"
QUICK = {"trials": 2, "jobs": 1, "tracking.enabled": False, "settings.rsf.params.n_estimators": 30}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The shipped study, on a cohort in which `marker` and `stage` alone matter."""
    folder = tmp_path_factory.mktemp("explained")
    table = table_of(600).rename(columns={"age": ODD_NAME})
    table.assign(id="subject/" + table["id"]).to_csv(folder / "cohort.csv", index=False)
    options = {"data.table": folder / "cohort.csv", "holdout": 0.4, "analyses.cohort_table": {"covariates": "marker"}}
    imputers = {f"settings.{model}.params.preparer__imputer": "median" for model in ("cox", "rsf")}
    return run_study("explainability", folder / "out", **QUICK, **options, **imputers)


def figure_text(page):
    return "".join(base64.b64decode(svg).decode() for svg in re.findall(r"svg\+xml;base64,([^\"]+)", page))


def test_planted_columns_rank_first_in_every_importance(study):
    assert not study.failures
    importances = study.table("importances").pivot(index="feature", columns="method", values="importance")
    for method in ("out_of_bag", "out_of_bag_normalised", "impurity_corrected", "permutation", "shap"):
        assert importances[method].nlargest(2).index.tolist() == ["marker", "stage"], method
    assert sorted(importances.index) == sorted(["marker", "stage", ODD_NAME, "site"])
    assert (study.table("rank_overlap").query("depth == 2")["overlap"] == 1).sum() == 3


def test_shap_values_are_of_held_out_rows_and_add_up_to_their_stored_risks(study):
    totals = study.table("shap_values").groupby("id")["shap"].sum()
    base = study.held_out("rsf")[1].set_index("id").loc[totals.index, "risk"] - totals
    assert np.ptp(base) < 1e-5 * base.mean()


def test_the_report_names_no_subject_and_keeps_column_names_as_text(study):
    page = (study.folder / "report.html").read_text()
    assert all(title in page for title in ("What drives rsf", "Cohort by outcome", "Would fewer columns do?"))
    assert "subject/" not in page + figure_text(page)
    assert "<b>" not in page
    assert "&lt;b&gt;$age$" in figure_text(page)


def test_curve_errors_and_histograms_follow_from_the_stored_predictions(study):
    (y, rows), times = study.held_out("cox"), study.timeline.brier_times
    predicted = rows.filter(regex="^survival_").mean().to_numpy()[np.isin(study.timeline.times, times)]
    gaps = np.abs(predicted - kaplan_meier(y).survival(times))
    found = study.table("curve_errors").set_index("model").loc["cox"]
    np.testing.assert_allclose(found, [np.sqrt(np.mean(gaps**2)), gaps.mean(), np.median(gaps)])
    counts = study.table("risk_histograms").query("model == 'cox'")[["event", "censored"]].sum()
    assert counts.tolist() == [y.event.sum(), (~y.event).sum()]


def test_the_cohort_table_counts_and_tests_each_column(study):
    raw, table = table_of(600), study.table("cohort_table").set_index(["column", "level"])
    died, age = raw["event"] == 1, table.loc[ODD_NAME, ""]
    assert (age["missing"], age["event_mean"]) == pytest.approx((raw["age"].isna().mean(), raw["age"][died].mean()))
    assert (age["test"], table.loc["marker", ""]["test"]) == ("ANCOVA on marker", "ANOVA")
    assert table.loc["marker", ""]["p"] == pytest.approx(stats.f_oneway(raw["marker"][died], raw["marker"][~died])[1])
    sites = pd.crosstab(raw["site"], raw["event"])
    assert table.loc["site", "a"]["event_mean"] == pytest.approx(sites.loc["a", 1] / sites[1].sum())
    assert table.loc["site", "a"]["p"] == pytest.approx(stats.chi2_contingency(sites).pvalue)


def plan_of(X, y, groups=None, **config):
    return make_plan(
        load_config(QUICK | {"models": "rsf"} | config), Cohort(np.arange(len(y)).astype(str), X, y, groups)
    )


def test_the_cohort_table_refuses_an_unknown_covariate_and_does_not_test_dependent_rows():
    with pytest.raises(InputError, match="Did you mean 'age'"):
        choose_analyses(plan_of(*simulate(60), analyses={"cohort_table": {"covariates_for": {"marker": "agee"}}}))
    grouped = ComparedStudy(plan_of(*simulate(60), np.arange(60) // 2), {}, None)
    assert CohortTable().run(grouped)[COHORT_TABLE]["p"].isna().all()


def test_feature_addition_ranks_and_chooses_without_the_test_rows():
    X, y = simulate(150)
    plan = plan_of(X, y)
    split = plan.splits[0]
    other_y = Outcome.right_censored(np.where(split.is_test, y.left[::-1], y.left), y.event)
    changed = replace(plan, cohort=replace(plan.cohort, outcome=other_y))
    model = fit_task(plan, Task(plan.candidates[-1], split), {})
    rankings = feature_addition.FeatureAddition().rankings
    before, after = (pd.concat(feature_addition._nested(each, split, model, rankings)) for each in (plan, changed))
    pd.testing.assert_frame_equal(before.drop(columns="test_c"), after.drop(columns="test_c"))
    assert (before["test_c"] != after["test_c"]).all()
    assert before.query("columns == 4")["test_c"].tolist() == [model.score(X[split.is_test], y[split.test])] * 3


@pytest.mark.parametrize("name", ["rsf", "lasso", "univariate+cox"])
def test_omics_and_selectors_are_explained_by_gene(name):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(150, 60))).add_prefix("gene")
    cohort = Cohort(np.arange(150).astype(str), X, censor(rng.exponential(np.exp(-1.5 * X["gene7"])), "right", rng))
    plan = make_plan(load_config(QUICK | {"models": name, "folds": 2}), replace(cohort, omics=tuple(X)))
    fits = [(split, fit_task(plan, Task(plan.candidates[-1], split), {})) for split in plan.splits]
    importances = explanations.explain(plan, name, fits, explanations.Explanations(shuffles=2, rows=10))[
        explanations.IMPORTANCES
    ]
    assert set(importances.loc[importances.groupby("method")["importance"].idxmax(), "feature"]) == {"gene7"}


def test_a_subjects_grade_comes_from_thirds_of_the_training_risks():
    X, y = simulate(240)
    cohort, train = Cohort(np.arange(240).astype(str), X, y), np.arange(200)
    model = make_model("cox").fit(X[:200], y[train])
    risks = model.predict(X)
    for row in range(200, 210):
        found = explain_subject(model, cohort, train, model.prepare(X[row : row + 1]), X.iloc[row], np.array([1.0]))
        assert found.grade == ["low", "medium", "high"][min(int(3 * np.mean(risks[:200] < risks[row])), 2)]
        assert found.average_risk + found.shares.sum() == pytest.approx(risks[row])
    assert len(found.training) == len(train)
    assert 1 - found.incidences[0, -1] == pytest.approx(model.predict_survival(X[row : row + 1], [1.0])[0, 0])


@pytest.mark.parametrize("was_tested", [True, False])
def test_a_subjects_page_comes_from_a_model_that_did_not_see_them(study, cli, monkeypatch, was_tested):
    stored = study.held_out("rsf")[1].set_index("id")["risk"]
    row, subject = next((i, name) for i in range(600) if ((name := f"subject/{i:04d}") in stored) == was_tested)
    calls = []
    monkeypatch.setattr(explain, "explain_subject", lambda *given: calls.append(given) or explain_subject(*given))
    code, said, _ = cli("explain", study.folder, "--model", "rsf", "--subject", subject)
    (model, cohort, train, *_), path = calls[0], Path(said.split("Wrote ")[1].rstrip(".\n"))
    assert (code, path.parent, row in train) == (0, study.folder / "explanations", False)
    assert not was_tested or model.predict(cohort.features[row : row + 1])[0] == stored[subject]
    assert said.splitlines()[-2] in path.read_text()
    assert all(text in figure_text(path.read_text()) for text in ("marker = ", "High risk, observed"))


def test_a_models_page_has_its_tables_beside_it(study, cli):
    assert cli("explain", study.folder, "--model", "cox", "--out", "cox.html")[0] == 0
    assert "What drives cox" in Path("cox.html").read_text()
    assert set(pd.read_csv(study.folder / "explanations/cox/importances.csv")["method"]) == {"permutation", "shap"}
    assert not (study.folder / "explanations/cox/shap_values.csv").exists()


def test_mistakes_are_named(study, cli):
    original = study.folder.parent / "cohort.csv"
    shutil.copy(original, "moved.csv")
    pd.read_csv(original).iloc[1:].to_csv("changed.csv", index=False)
    for arguments, message in [
        (["--data", "changed.csv"], "The data has changed"),
        (["--data", "moved.csv", "--subject", "nobody"], "No subjects have the id 'nobody'"),
        (["--model", "rfs"], "Did you mean 'rsf'"),
        (["--model", "km"], "no finished model 'km' with columns"),
        (["--out", "moved.csv"], "must end in .html"),
    ]:
        code, _, error = cli("explain", study.folder, *arguments)
        assert (code, message in error) == (2, True), error
