"""What a user gets from a study of an illness seen at visits, with death."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survtrack as st
from tests.illness_helpers import simulate_illness, true_illness_curves

COLUMNS = {"left": "left", "right": "right", "competing_time": "end", "competing_event": "died", "time_unit": "years"}
QUICK = {"models": "cox", "trials": 0, "folds": 3, "jobs": 1, "tracking.enabled": False, "progress": False}


def illness_table(n, seed=0):
    X, y = simulate_illness(n, seed)
    ids = [f"s{seed}-{i}" for i in range(n)]
    return pd.DataFrame({"id": ids, "left": y.left, "right": y.right, "end": y.end, "died": 1 * y.died}).join(X)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("illness")
    illness_table(800).to_csv(folder / "cohort.csv", index=False)
    analyses = {
        "permutation_importance": {"shuffles": 3},
        "explanations": {"rows": 6, "shuffles": 2},
        "lime": {"subjects": 3, "samples": 100},
        "feature_addition": {"rankings": "permutation"},
        "subgroups": {"columns": "x1"},
        "optimism": {"resamples": 20},
        "curve_errors": True,
    }
    options = QUICK | {f"data.{key}": value for key, value in COLUMNS.items()}
    return st.run_study(folder / "cohort.csv", folder / "out", taus=[8], analyses=analyses, **options)


def test_the_report_is_whole_and_says_what_it_leaves_out(study):
    page = (study.folder / "report.html").read_text()
    y, _ = study.held_out("cox")
    assert not study.failures
    assert "could not be drawn" not in page
    assert f"{y.died_undiagnosed.sum()} who died undiagnosed" in page
    assert "D-calibration is left out" in page
    assert (study.folder / "paper/decision-curves-1.svg").is_file()
    assert study.scores_by_time["cause"].unique().tolist() == ["illness"]
    assert study.table("permutation_importance").groupby("feature")["importance"].mean().idxmax() == "x0"


def test_the_observed_risk_in_the_report_is_near_the_truth(study):
    shown = pd.read_csv(study.folder / "paper/the-chance-of-each-event-2.csv")
    true = true_illness_curves(illness_table(800), [8]).incidences.mean(axis=0)[:, 0]
    for column in ("Observed", "Predicted"):
        np.testing.assert_allclose(shown[column].str.rstrip("%").astype(float) / 100, true, atol=0.05)


def test_predict_and_the_subjects_page_take_a_given_time(study, cli):
    new = illness_table(100, seed=1)
    new.to_csv("new.csv", index=False)
    assert cli("predict", study.folder, "new.csv", "--times", "8", "--given", "3", "--out", "p.csv")[0] == 0
    predicted = pd.read_csv("p.csv")["incidence_8"]
    true = 1 - true_illness_curves(new, [0, 3, 8]).spared_since(np.full(100, 3.0), np.array([5.0]))[:, 0]
    assert (predicted - true).abs().mean() < 0.05
    assert cli("explain", study.folder, "new.csv", "--subject", "s1-0", "--given", "3", "--out", "page.html")[0] == 0
    assert f"{predicted[0]:.0%} for illness" in Path("page.html").read_text()


def test_validate_needs_the_deaths(study, cli):
    other = illness_table(500, seed=2)
    other.to_csv("other.csv", index=False)
    other.drop(columns=["end", "died"]).to_csv("no-deaths.csv", index=False)
    options = ("tracking.enabled=false", "--time-unit", "years", "--out", "v")
    assert "illness and death" in cli("validate", study.folder, "no-deaths.csv", *options)[2]
    assert cli("validate", study.folder, "other.csv", *options)[0] == 0
    scores = pd.read_csv("v/scores.csv").set_index("metric")
    assert scores.loc["observed_over_expected", "low"] < 1 < scores.loc["observed_over_expected", "high"]
    assert scores.loc["auc_at_horizon", "low"] > 0.5
    assert scores.loc["log_likelihood", "value"] > scores.loc["km_log_likelihood", "value"]
