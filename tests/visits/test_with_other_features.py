"""Visits together with formulas, blocks of omics, weights and a user's model."""

import numpy as np
import pandas as pd
import pytest
from sksurv.linear_model import CoxPHSurvivalAnalysis

import survtrack as st
from tests.visits.test_use import DATA, QUICK


@pytest.fixture
def subjects(tables):
    subjects, visits = tables(300)
    visits["grade"] = visits["grade"].mask((visits["year"] > 0) & (visits.index % 7 == 0))
    subjects.assign(w=1 + subjects.index % 3).to_csv("weighted.csv", index=False)
    subjects.to_csv("subjects.csv", index=False)
    visits.to_csv("visits.csv", index=False)
    return subjects


def test_formulas_splines_and_a_users_model_see_the_marker(subjects, cli):
    settings = {"written": {"model": "cox", "formula": "log(marker) + grade"}, "marker": {"score": "marker"}}
    models = "written,marker,spline_cox,cox"
    result = st.run_study("subjects.csv", "study", data=DATA, settings=settings, **QUICK | {"models": models})
    assert not result.failures
    assert result.means.loc[models.split(","), "c_index"].min() > 0.6
    assert result.manifest.cohort.events == subjects["event"].sum()
    terms = st.load_model("study").summary().set_index("term")
    assert " is " not in terms.loc["level of log(marker)", "definition"]
    code, said, errors = cli("export", "study", "--model", "spline_cox", "--out", "exported")
    assert code == 0, errors
    assert "no equation or calculator" in said + errors
    own = {"own": CoxPHSurvivalAnalysis(alpha=10.0), "cox": "cox"}
    result = st.run_study("weighted.csv", "own", data=DATA | {"drop": "w"}, **QUICK | {"models": own})
    assert result.means.loc["own", "c_index"] > 0.6


def test_blocks_and_weights_reach_the_landmark_rows(subjects):
    rng = np.random.default_rng(0)
    for block in ("rna", "protein"):
        pd.DataFrame(rng.normal(size=(300, 12)), subjects["id"]).add_prefix("G").to_csv(f"{block}.csv")
    data = DATA | {"omics": {"rna": "rna.csv", "protein": "protein.csv"}, "weight": "w"}
    result = st.run_study("weighted.csv", "study", data=data, **QUICK | {"models": "rsf"})
    assert not result.failures
    gains = result.table("block_gains")
    assert set(gains["block"]) == {"rna", "protein", "all blocks"}
    assert gains.query("metric == 'c_index'")["low"].max() < 0


def test_a_centre_is_counted_by_subject_and_scored_by_landmark(subjects):
    result = st.run_study("subjects.csv", "study", data=DATA | {"split_by": "arm"}, **QUICK)
    own = result.table("centres").query("model == 'cox' and metric == 'c_index'")
    assert own["subjects"].tolist() == subjects.groupby("arm").size().tolist()
    by_split = result.scores.query("model == 'cox' and metric == 'c_index'")["value"]
    np.testing.assert_allclose(own["value"], by_split)
