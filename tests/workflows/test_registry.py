"""The shipped registry study, from a table in days to its report, runs and predictions."""

import base64
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient

from survtrack import load_results, run_study
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from tests.helpers import cohort_table

QUICK = ["--folds", 2, "--jobs", 1, "analyses.distributions={resamples: 9}"]
IN_MONTHS = ["--time-unit", "days", "--cuts", "12 months,24 months"]


def table_in_days(kind="right"):
    table = cohort_table(400, kind).rename(columns={"stage": "sex"}).replace({"late": "<b>$late$"})
    for name in {"time", "left", "right"} & set(table):
        table[name] = np.ceil(table[name] * 365.25)
    table.to_csv("registry.csv", index=False)
    return table


def report_text(folder):
    page = Path(folder, "report.html").read_text()
    return page, "".join(base64.b64decode(image).decode() for image in re.findall(r"svg\+xml;base64,([^\"]+)", page))


def test_by_default_it_cuts_flchain_at_five_and_ten_years_without_the_cause_of_death():
    plan = make_plan(load_config("registry"))
    assert "chapter" not in plan.cohort.features
    ann = next(candidate.pipeline.model for candidate in plan.candidates if candidate.label == "ann")
    assert ann.time_classes(plan.cohort.outcome).cuts.tolist() == [1826.25, 3652.5]


def test_a_table_in_days_is_classified_in_months_reported_tracked_and_predicted(cli):
    table = table_in_days()
    models = ["--models", "ann,logistic_classifier,pareto"]
    assert cli("run", "registry", "--data", "registry.csv", "--out", "out", *IN_MONTHS, *models, *QUICK)[0] == 0
    result = load_results("out")
    scores = result.table("class_scores").set_index(["model", "question", "score"])["value"]
    assert scores["km", "before 12 months", "auc"] == 0.5
    assert scores["ann", "before 24 months", "auc"] > 0.7
    counts = result.table("class_confusion").groupby(["model", "question"])["count"].sum()
    np.testing.assert_allclose(counts, len(table))
    assert result.table("distribution_ranking")["aic"].is_monotonic_increasing
    assert result.table("group_tests").groupby("column")["subjects"].sum().to_dict() == {"age": 400, "sex": 400}
    falls = result.table("network_shuffles").groupby("feature")["importance"].mean()
    assert falls.idxmax() == "marker"
    page, figures = report_text("out")
    assert all(text in page for text in ("Anderson-Darling", "Given 365.25", "&lt;b&gt;$late$", "onnection weights"))
    assert all(
        text in figures
        for text in ("Number at risk", "Hazard", "1 - specificity", "Epoch", "ann: permutation", "Predicted")
    )

    client = MlflowClient(f"sqlite:///{Path('mlflow.db').resolve()}")
    experiment = client.get_experiment_by_name("survtrack").experiment_id
    (run,) = client.search_runs([experiment], "tags.`survtrack.model` = 'ann'")
    assert run.data.metrics["class_scores/auc_before_24_months"] == scores["ann", "before 24 months", "auc"]
    losses = result.table("class_losses").query("model == 'ann' and fold == 0")
    logged = client.get_metric_history(run.info.run_id, "loss/validation_split_0")
    assert sorted((point.step, point.value) for point in logged) == list(
        zip(losses["epoch"], losses["validation"], strict=True)
    )

    assert cli("predict", "out", "registry.csv", "--times", "365.25,730.5", "--out", "p.csv")[0] == 0
    predicted = pd.read_csv("p.csv")
    np.testing.assert_allclose(predicted["p_under_12_months"], 1 - predicted["survival_365.25"], atol=1e-6)
    np.testing.assert_allclose(predicted["p_24_months_or_more"], predicted["survival_730.5"], atol=1e-6)
    np.testing.assert_allclose(predicted.filter(regex="^p_").sum(axis=1), 1)


def test_intervals_and_a_single_split_get_all_but_the_tests_of_fit():
    table_in_days("interval")
    data = {"table": "registry.csv", "time_unit": "days"}
    settings = {"models": "weibull", "cuts": "12 months", "holdout": 0.3, "jobs": 1, "tracking.enabled": False}
    result = run_study("registry", "out", data=data, progress=False, **settings)
    assert not result.failures
    auc = result.table("class_scores").query("model == 'weibull' and score == 'auc'").iloc[0]
    assert 0.5 < auc["low"] < auc["value"] < auc["high"] < 1
    assert any("No tests of fit" in note for note in result.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--cuts", "12 months"], "--time-unit"),
        (["--time-unit", "days"], "Nobody is known to be event-free at the cut of 10 years"),
        ([*IN_MONTHS, "analyses.groups={by: sexe}"], "Did you mean 'sex'"),
        ([*IN_MONTHS, "analyses.groups={bands: {sex: 1}}"], "holds text"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_fitted(cli, options, message):
    table_in_days()
    code, _, errors = cli("run", "registry", "--data", "registry.csv", "--out", "out", *options)
    assert code == 2
    assert message in errors
    assert not Path("out").exists()


@pytest.mark.parametrize("cohort", ["tcga_glioma_clinical", "tcga_pancancer_clinical"])
def test_real_registries_at_12_and_24_months(cli, real_data, cohort):
    data = ["--data", real_data / "cohorts" / cohort / "clinical.csv", "--models", "ann", "tracking.enabled=false"]
    assert cli("run", "registry", *data, "--out", "out", *IN_MONTHS, *QUICK)[0] == 0
    aucs = load_results("out").table("class_scores").query("model == 'ann' and score == 'auc'")
    assert aucs["value"].between(0.72, 0.92).all()
