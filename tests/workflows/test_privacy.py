"""What describes fewer than five subjects stays out of everything that is meant to be shared."""

import base64
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survtrack as st
from tests.helpers import cohort_table

QUICK = {"trials": 0, "folds": 2, "jobs": 1}


def readable(path):
    """With the figures of a page unpacked, and NumPy's wide text narrowed."""
    content = path.read_bytes()
    if path.suffix == ".parquet":
        return pd.read_parquet(path).to_csv().encode()
    return b"".join([content.replace(b"\0", b""), *map(base64.b64decode, re.findall(rb'base64,([^"]+)', content))])


@pytest.mark.parametrize("rows_a_subject", [1, 3])
def test_a_rare_label_is_in_no_file_of_the_study_the_model_or_the_store(cli, rows_a_subject):
    table = cohort_table(150).assign(note=None, status=lambda t: t["event"].map({0: "alive", 1: "dead"}))
    table.loc[[3, 4], "note"] = ["PRIVATE one", "PRIVATE two"]
    table.loc[[5, 6], "site"] = "PRIVATE place"
    table.loc[7, "status"] = "PRIVATE reason"
    table.drop(columns="event").loc[table.index.repeat(rows_a_subject)].to_csv("cohort.csv", index=False)
    data = {"time": "time", "event": "status", "event_value": "dead", "keep": "note", "group": "id"}
    analyses = {"groups": {"by": "site,note"}, "subgroups": {"columns": "site,note"}, "explanations": {"rows": 10}}
    result = st.run_study("cohort.csv", "out", models="cox,lasso", data=data, analyses=analyses, **QUICK)
    assert not result.failures
    options = ["--time", "time", "--event", "status", "--group", "id"]
    assert cli("validate", "out", "cohort.csv", *options, "--out", "checked")[0] == 0
    written = [path for path in Path().rglob("*") if path.is_file() and path.name != "cohort.csv"]
    assert len([path for path in written if path.name == "model.npz"]) > 2
    assert [path for path in written if b"PRIVATE" in readable(path)] == []


def test_no_small_cell_of_the_cohort_table_is_shown_or_can_be_worked_out():
    table = cohort_table(200)
    with_event, censored = (table.index[table["event"] == flag] for flag in (1, 0))
    table["grade"] = np.where(table.index % 2, "I", "II")
    table.loc[[*with_event[:8], *censored[:2]], "grade"] = "III"
    table.loc[[*with_event[:3], *censored[:30]], "dose"] = np.arange(33.0)
    table.to_csv("cohort.csv", index=False)
    result = st.run_study("cohort.csv", "out", models="km", data={"keep": "dose"}, tracking={"enabled": False}, **QUICK)
    shown = result.table("cohort_table").set_index(["column", "level"])
    counts = shown[["all_n", "event_n", "censored_n"]]
    assert not counts.isin([1, 2, 3, 4]).any(axis=None)
    assert counts.loc[("grade", "III")].fillna(0).tolist() == [10, 0, 0]
    assert counts.loc["grade"].isna().sum().tolist() == [0, 2, 2]
    assert shown.loc[("dose", ""), ["event_mean", "censored_mean"]].isna().all()
    assert counts.loc["stage"].notna().all(axis=None)
    assert "A star hides" in Path("out/report.html").read_text()


def test_no_table_gives_away_what_another_hides():
    table = cohort_table(300).assign(hiv=0, viral=np.nan, ward=lambda t: np.where(t.index % 3, "a", "b"))
    with_event, censored = (table.index[table["event"] == flag] for flag in (1, 0))
    table.loc[with_event[:2], ["hiv", "viral"]] = [[1, 48213], [1, 1577]]
    table.loc[[with_event[5], *censored[:8]], "ward"] = "c"
    table.to_csv("cohort.csv", index=False)
    analyses = {"groups": {"by": "ward,hiv"}, "subgroups": {"columns": "ward,hiv"}}
    settings = {"data": {"keep": "hiv,viral"}, "analyses": analyses, "tracking": {"enabled": False}, **QUICK}
    result = st.run_study("cohort.csv", "out", models="cox", choose="cox", **settings)

    shown = result.table("cohort_table").set_index("column")
    assert len(shown.loc["hiv"]) == 2
    assert shown.loc["hiv"].filter(regex="_n$|_mean$|^p$").isna().all(axis=None)
    assert shown.loc["ward", "event_n"].isna().tolist() == [False, True, True]
    assert shown.loc["ward", "p"].isna().all()
    groups = result.table("group_tests").set_index("group")
    assert groups["observed"].isna().to_dict() == {"a": False, "b": True, "c": True}
    subgroups = result.table("subgroups").drop_duplicates("level").set_index("level")
    assert subgroups["events"].isna().to_dict() == {"a": False, "b": True, "c": True}
    assert {"hiv", "viral"}.isdisjoint(result.table("hazard_ratios")["column"])
    assert "viral" not in st.load_model("out").preparer_.numeric_
    assert Path("out/report.html").read_text().count("A star hides") == 3


def test_a_validation_draws_no_curve_of_a_few_subjects(cli):
    table = cohort_table(200)
    table.to_csv("cohort.csv", index=False)
    st.run_study("cohort.csv", "out", models="cox", choose="cox", tracking={"enabled": False}, **QUICK)
    model = st.load_model("out")
    is_high = model.predict(table) > model.median_risk_
    pd.concat([table[~is_high], table[is_high][:1]]).to_csv("new.csv", index=False)
    assert cli("validate", "out", "new.csv", "--out", "checked")[0] == 0
    assert set(pd.read_csv("checked/risk_groups.csv")["subjects"]) == {(~is_high).sum() + 1}
