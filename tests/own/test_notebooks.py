"""Data frames in, and tables, figures and models out."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn.model_selection import cross_val_score
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import (
    as_concordance_index_ipcw_scorer,
    as_cumulative_dynamic_auc_scorer,
    as_integrated_brier_score_scorer,
)
from sksurv.util import Surv

import survtrack as st
from survtrack.compose.own_models import as_model
from tests.helpers import cohort_table, simulate, simulate_causes

SMALL = {"folds": 2, "trials": 0, "jobs": 1, "progress": False, "tracking": {"enabled": False}}


def test_a_data_frame_is_read_as_its_file_would_be(bare_report, cli):
    table = cohort_table(150).rename(columns={"time": "t", "event": "e"})
    table.to_parquet("cohort.parquet")
    before = table.copy()
    settings = {"data": {"time": "t", "event": "e"}, "models": "cox", **SMALL}
    expected = st.run_study("cohort.parquet", "file", **settings)
    for number, frame in enumerate([table, pl.from_pandas(table), table.set_index("id"), table.set_axis([7] * 150)]):
        result = st.run_study(frame, f"frame{number}", **settings)
        assert result.manifest.cohort.hash == expected.manifest.cohort.hash
        pd.testing.assert_frame_equal(result.scores, expected.scores)
    pd.testing.assert_frame_equal(table, before)
    assert "Save it as Parquet" in cli("reproduce", "frame0")[2]
    assert cli("reproduce", "frame0", "--data", "cohort.parquet")[0] == 0
    with pytest.raises(st.InputError, match="other data"):
        st.run_study(table[1:], "frame0", **settings)


def test_omics_may_be_a_data_frame_too(bare_report):
    table = cohort_table(60)
    genes = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 12)), table["id"]).add_prefix("GENE")
    result = st.run_study(table, "out", data={"omics": genes}, models="km", **SMALL)
    assert result.manifest.cohort.omics_features == 12


def test_a_result_shows_itself_and_draws_figures(bare_report):
    result = st.run_study(cohort_table(150), "out", name="<b>mine", models="cox", **SMALL)
    shown = result._repr_html_()
    row = result.summary.set_index(["model", "metric"]).loc["cox", "c_index"]
    assert f"{row['mean']:.3f} ({row['low']:.3f} to {row['high']:.3f})" in shown
    assert "&lt;b&gt;mine" in shown
    for name in ("scores", "scores_over_time", "calibration", "risk_groups", "decision_curves"):
        assert isinstance(figure := getattr(result, f"plot_{name}")(), Figure)
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert figure.axes[0].get_ylabel() == "Net benefit"
    with pytest.raises(st.InputError, match="no figure of calibration"):
        st.run_study(cohort_table(60), "plain", models="km", **SMALL).plot_calibration()
    with pytest.raises(st.InputError, match="holds a study"):
        st.load_model("out").save("out")


@pytest.mark.parametrize("name", ["cox", "km", "variance+weibull", "mtlr"])
@pytest.mark.parametrize("has_causes", [False, True])
def test_a_saved_model_predicts_the_same(name, has_causes, cli):
    X, y = simulate_causes(150)[:2] if has_causes else simulate(150)
    model = st.make_model(name, random_state=0).fit(X, y)
    expected = model.predict_incidence(X, [1, 2])
    for columns in (None, X):
        model.save("saved", columns)
        np.testing.assert_array_equal(st.load_model("saved").predict_incidence(X, [1, 2]), expected)
    np.testing.assert_array_equal(model.predict_incidence(X, [1, 2]), expected)
    X.to_csv("new.csv", index=False)
    assert cli("predict", "saved", "new.csv", "--times", "1", "--out", "p.csv")[0] == 0
    np.testing.assert_allclose(pd.read_csv("p.csv")["survival_1"], model.predict_survival(X, [1])[:, 0], atol=1e-5)


def test_a_users_model_is_saved_too_and_their_files_are_kept():
    X, y = simulate(100)
    model = as_model(CoxPHSurvivalAnalysis()).fit(X, y)
    model.save("saved")
    np.testing.assert_array_equal(st.load_model("saved", trust="sksurv").predict(X), model.predict(X))
    Path("saved/model/model.json").write_text("mine")
    with pytest.raises(st.InputError, match="did not write"):
        model.save("saved")


@pytest.mark.parametrize(
    "scorer",
    [
        lambda model: as_integrated_brier_score_scorer(model, np.linspace(0.2, 2, 10)),
        lambda model: as_cumulative_dynamic_auc_scorer(model, np.linspace(0.2, 2, 10)),
        lambda model: as_concordance_index_ipcw_scorer(model, tau=2),
    ],
)
def test_scikit_survivals_scorers_give_what_they_give_for_its_own_cox(scorer):
    X, y = simulate(200)
    ends = np.minimum(y.left, 2.5)
    data = (
        X[["marker"]],
        Surv.from_arrays(y.event & (y.left < 2.5), ends - 0.01 * (ends == 2.5) * (np.arange(200) >= 100)),
    )
    folds = [(np.arange(100), np.arange(100, 200))]
    ours, theirs = (
        cross_val_score(scorer(model), *data, cv=folds, error_score="raise")
        for model in (st.make_model("cox"), CoxPHSurvivalAnalysis())
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize("columns", [{"formula": "rcs(marker, 3)"}, {"features": ["marker"]}, {"strata": "stage"}])
def test_a_model_given_as_an_object_keeps_its_columns(columns, bare_report):
    X, y = simulate(200)
    model = st.make_model("cox", **columns)
    result = st.run_study(cohort_table(200), models={"mine": model}, choose="mine", **SMALL)
    np.testing.assert_allclose(st.load_model(result.folder).predict(X), model.fit(X, y).predict(X), atol=1e-8)
