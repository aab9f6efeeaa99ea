"""The analyses that describe a cohort, where events compete."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as draw
from scipy import stats

import survtrack as st
from survtrack.analyses.base import ComparedStudy
from survtrack.analyses.cohort.cohort_table import COHORT_TABLE, CohortTable
from survtrack.analyses.cohort.groups import Groups
from survtrack.analyses.cohort.hazard_ratios import HazardRatios
from survtrack.analyses.cohort.ratios_section import HAZARD_RATIOS
from survtrack.cohort.cohort import Cohort
from survtrack.report.blocks import Picture, Table
from survtrack.stats.gray import gray_test
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from tests.helpers import simulate_causes
from tests.illness_helpers import simulate_illness

QUICK = {"models": "cox", "folds": 2, "trials": 0, "jobs": 1, "tracking.enabled": False}
PARTS = ["event_n", "competing_n", "censored_n"]


def cohort_of(X, y, **more):
    return Cohort(np.arange(len(y)).astype(str), X, y, **more)


def study_of(X, y, **more):
    return ComparedStudy(make_plan(load_config(QUICK), cohort_of(X, y, **more)), {}, None)


def run(X, y, out):
    return st.run_study(QUICK | {"analyses.groups": {"by": "old"}}, out, cohort=cohort_of(X, y))


def tables(section):
    return [block for block in section.blocks if isinstance(block, Table)]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    X, y, _ = simulate_causes(600)
    X["old"] = np.where(X.pop("age") > 0, "yes", "no")
    return X, y, run(X, y, tmp_path_factory.mktemp("plain") / "out")


def test_hazard_ratios_of_both_kinds_are_shown_and_named(plain):
    X, y, result = plain
    ratios = result.table("hazard_ratios").groupby(["cause", "kind"])["hazard_ratio"]
    for key, name, outcome in [
        (("relapse", "cause-specific"), "cox", y.of_cause(0)),
        (("death", "cause-specific"), "cox", y.of_cause(1)),
        (("relapse", "subdistribution"), "fine_gray", y),
    ]:
        np.testing.assert_allclose(np.log(ratios.get_group(key)), st.make_model(name).fit(X, outcome).coef_)
    assert [table.caption.partition(" (")[0] for table in tables(HazardRatios.section(result))] == [
        "Cause-specific hazard ratios for relapse",
        "Cause-specific hazard ratios for death",
        "Subdistribution hazard ratios for relapse",
    ]


def test_a_competing_event_is_not_censored(plain):
    X, y, result = plain
    parts = [X["marker"][rows] for rows in (y.event, y.had_competing, ~y.of_any_cause.event)]
    marker = result.table("cohort_table").set_index("column").loc["marker"]
    assert marker[PARTS].tolist() == list(map(len, parts))
    assert marker["p"] == pytest.approx(stats.f_oneway(*parts).pvalue, rel=1e-6, abs=0)
    headings = tables(CohortTable.section(result))[0].frame.columns
    assert headings[4:6].tolist() == [f"Competing event (n = {len(parts[1])})", f"Censored (n = {len(parts[2])})"]


def test_groups_show_risks_and_grays_test(plain):
    X, y, result = plain
    assert result.table("group_tests")["p"].iloc[0] == pytest.approx(gray_test(y, X["old"]).p)
    section = Groups.section(result)
    assert "Gray's test" in next(block.svg for block in section.blocks if isinstance(block, Picture))
    risk = st.aalen_johansen(y[X["old"].to_numpy() == "no"]).incidence([1])[0]
    assert tables(section)[0].frame["1"].iloc[0] == f"{risk:.3f}"


def test_delayed_entry_leaves_out_only_what_cannot_take_it():
    X, y, _ = simulate_causes(200, has_entry=True)
    result = run(X.assign(old=X["age"] > 0), y, "out")
    assert set(result.table("hazard_ratios")["kind"]) == {"cause-specific"}
    assert any("Fine-Gray does not take delayed entry" in note for note in result.notes)
    assert result.table("group_tests")["p"].isna().all()
    assert tables(Groups.section(result))[0].frame["Events"].astype(int).sum() == y.event.sum()


def test_illness_and_death_get_ratios_by_transition_and_curves_without_a_test():
    X, y = simulate_illness(400, entry=True)
    X = pd.DataFrame({"old": X.iloc[:, 0] > 0})
    result = run(X, y, "out")
    ratios = result.table("hazard_ratios")
    expected = st.make_model("cox").fit(X, y).transition_ratios()
    assert ratios["cause"].tolist() == expected["transition"].tolist()
    np.testing.assert_allclose(ratios[["hazard_ratio", "low", "p"]], expected[["hazard_ratio", "low", "p"]])
    assert f"Died undiagnosed (n = {y.died_undiagnosed.sum()})" in tables(CohortTable.section(result))[0].frame
    assert result.table("group_tests")["p"].isna().all() and result.table("group_curves")["low"].isna().all()


def test_a_rare_cause_gets_no_ratios_and_no_means():
    X, y, _ = simulate_causes(200)
    kept = ~y.had_competing | (y.had_competing.cumsum() <= 4)
    study = study_of(X[kept][["marker"]].reset_index(drop=True), y[kept])
    assert set(HazardRatios().run(study)[HAZARD_RATIOS]["cause"]) == {"relapse"}
    shown = CohortTable().run(study)[COHORT_TABLE].iloc[0]
    assert shown[["competing_mean", "censored_mean", "p"]].isna().all()
    assert shown["event_n"] == y.event.sum()


@settings(max_examples=60)
@given(draw.lists(draw.sampled_from([0, 2, 8, 20, 30]), min_size=9, max_size=9))
def test_no_small_cell_is_shown_or_alone_in_its_row_or_column(cells):
    counts = np.array([*cells, 15, 15, 15]).reshape(4, 3)
    level, part = np.divmod(np.repeat(np.arange(12), counts.ravel()), 3)
    y = st.Outcome.competing_risks(1.0 + np.arange(len(part)) % 7, np.array([1, 2, 0])[part])
    X = pd.DataFrame({"site": np.array(list("abcd"))[level]})
    shown = CohortTable().run(study_of(X, y))[COHORT_TABLE]
    assert not shown[["all_n", *PARTS]].isin([1, 2, 3, 4]).any(axis=None)
    is_hidden = shown[PARTS].isna()
    assert 1 not in {*is_hidden.sum(axis=0), *is_hidden.sum(axis=1)}
    assert shown["p"].isna().all() or not is_hidden.any(axis=None)
