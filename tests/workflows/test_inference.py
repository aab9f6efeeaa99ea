import numpy as np
import pytest

import survtrack as st
from tests.helpers import cohort_table, reference_json, reference_table

pytestmark = pytest.mark.usefixtures("bare_reports")

QUICK = {"models": "cox", "folds": 2, "trials": 0, "jobs": 1, "tracking.enabled": False}


def run(table, out="out", **overrides):
    table.to_csv(f"{out}.csv", index=False)
    return st.run_study(f"{out}.csv", out, **QUICK | overrides)


@pytest.mark.parametrize("case", ["plain", "entered"])
def test_the_proportional_hazards_check_equals_cox_zph(case):
    rows, r = reference_table("cox_input.csv"), reference_json("survival.json")
    table = rows[["time", "event", "x1", "x4"]].assign(level="v" + (rows["x5"] % 3).astype(str))
    entry = {"data.entry": "start"} if case == "entered" else {}
    ratios = run(table.assign(start=r["entry"]) if entry else table, **entry).table("hazard_ratios")
    np.testing.assert_allclose(
        ratios.groupby("column", sort=False)["proportional_p"].first(), r["zph"][case], atol=1e-6
    )


def test_hazard_ratios_equal_coxph_per_stated_step():
    r = reference_json("survival.json")["cox"]["plain"]
    ratios = run(reference_table("cox_input.csv")[["time", "event", "x1", "x3", "x4", "x5"]]).table("hazard_ratios")
    np.testing.assert_allclose(np.log(ratios["hazard_ratio"]) / ratios["per"], r["coef"], atol=1e-8)
    np.testing.assert_allclose(np.log(ratios["high"] / ratios["low"]) / ratios["per"] / 3.919928, r["se"], atol=1e-6)


def test_grouped_intervals_equal_a_jackknife_over_groups_in_r():
    table = reference_table("cox_input.csv")[["time", "event", "x1", "x4"]].assign(pair=np.arange(80) // 2)
    ratios = run(table, data={"group": "pair"}).table("hazard_ratios")
    errors = np.log(ratios["high"] / ratios["low"]) / ratios["per"] / 3.919928
    np.testing.assert_allclose(errors, reference_json("survival.json")["paired_jackknife_se"], atol=1e-6)


@pytest.mark.parametrize("design", [{}, {"holdout": 0.5}])
def test_subgroup_scores_are_those_of_the_subgroups_predictions(design):
    table = cohort_table(300)
    result = run(table, analyses={"subgroups": {"columns": "stage,age"}}, **design)
    late = result.predictions.merge(table[table["stage"] == "late"]["id"]).query("model == 'cox'")
    by_fold = [st.concordance(st.Outcome.interval(f["left"], f["right"]), f["risk"]) for _, f in late.groupby("fold")]
    found = result.table("subgroups").query("model == 'cox' and metric == 'c_index'").set_index("level")
    assert found.loc["late", "mean"] == pytest.approx(np.mean(by_fold))
    assert found.loc["late", "low"] < found.loc["late", "mean"] < found.loc["late", "high"]
    assert len(found.query("column == 'age'")) == 4
