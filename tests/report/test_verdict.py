import numpy as np
import pandas as pd
import pytest
from sksurv.metrics import integrated_brier_score
from sksurv.util import Surv

import survtrack as st
from benchmarks.verdicts import KINDS, study
from survtrack.metrics.predictions import Predictions
from survtrack.report.cautions import cautions
from survtrack.report.verdict import verdict
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from survtrack.study.results.comparison import Comparison
from survtrack.study.running.tasks import Task, run_task
from tests.helpers import cohort_table


def run(table, **settings):
    table.to_csv("cohort.csv", index=False)
    defaults = {"models": "cox", "trials": 0, "jobs": 1, "tracking": {"enabled": False}}
    return st.run_study("cohort.csv", "out", **defaults | settings)


def shares(case, n, kind, runs):
    return pd.DataFrame([study(case, "cox", n, kind, seed) for seed in range(runs)]).astype(float).mean()


def test_claims_are_rare_between_equals():
    # At a true rate of 5%, more than 6 claims in 40 has a chance of 0.3%.
    assert shares("equal", 400, "right", 40)[["claims own", "claims other"]].sum() <= 6 / 40


def test_a_small_marker_is_found_more_often_than_by_the_folds():
    found = shares("marker", 700, "right", 25)
    # Over hundreds of cohorts the two rates are about 0.8 and 0.3. Here their difference has an error of 0.1.
    assert found["claims own"] >= max(0.4, found["fold test ibs"] + 0.2)


@pytest.mark.parametrize("kind", KINDS)
def test_noise_gains_nothing_over_no_covariates(kind):
    found = shares("noise", 300, kind, 12)
    assert found["claims own"] <= 2 / 12
    assert max(found["gain log_likelihood"], found["gain ibs"]) < 0


def test_noise_gains_nothing_where_the_npmle_falls_to_zero(real_data):
    outcome = make_plan(load_config(real_data / "cohorts" / "paquid_cognitive" / "clinical.csv")).cohort.outcome
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(outcome), 3)), columns=["a", "b", "c"])
    result = run(outcome.to_frame()[["left", "right"]].replace(np.inf, np.nan).join(noise))
    assert result.difference("cox", "km", "log_likelihood")["difference"] < 0.01
    assert "clearly" not in verdict(result)[0]


def test_on_gbsg2_cox_beats_no_covariates_under_each_seed():
    for seed in range(10):
        plan = make_plan(load_config("gbsg2", {"models": "cox", "trials": 0, "seed": seed}))
        results = {c.label: [run_task(plan, Task(c, split), None) for split in plan.splits] for c in plan.candidates}
        comparison = Comparison(plan, results)
        assert comparison.best() == "cox"
        assert comparison.differences().query("metric == 'ibs'")["holm_p"].item() < 0.001


def test_a_real_signal_is_called_clear_and_sized():
    result = run(cohort_table(800))
    headline, (skill, _) = verdict(result)
    assert headline == "cox has the best IBS. It is clearly better than a model with no covariates."
    assert f"C is {result.means.loc['cox', 'c_index']:.3f}" in skill
    removed = result.scores_by_time.query("model == 'cox' and metric == 'scaled_brier'")["value"].iloc[-1]
    assert f"removes {removed:.0%}" in skill


def test_cox_is_recommended_when_the_best_cannot_be_told_from_it():
    result = run(cohort_table(400), models="cox,ridge")
    result.summary.loc[(result.summary["model"] == "ridge") & (result.summary["metric"] == "ibs"), "mean"] = 0.0
    result.chosen = "ridge"
    assert verdict(result)[0].endswith("apart from cox. The simpler cox is recommended: save it with --choose cox.")
    pair = result.comparisons[["model", "other", "metric"]].eq(["cox", "km", "ibs"]).all(axis=1)
    result.comparisons.loc[pair, "difference"] = 0.01
    assert "recommended" not in verdict(result)[0]


def test_noise_is_not_called_clear_and_a_small_cohort_is_warned_of():
    table = cohort_table(60)
    result = run(table[["id", "time", "event"]].join(cohort_table(60, seed=1).iloc[:, 3:]))
    assert "clearly" not in verdict(result)[0]
    assert f"With {table['event'].sum()} events" in " ".join(cautions(result))


def test_follow_up_that_is_cut_at_the_horizon_is_ordinary():
    table = cohort_table(400)
    result = run(table.assign(time=table["time"].clip(upper=1), event=table["event"] * (table["time"] <= 1)))
    assert (result.timeline.horizon, result.chosen) == (1, "cox")


def test_a_later_era_is_scored_by_its_own_censoring():
    table = cohort_table(800)
    is_later = np.arange(800) >= 500
    ends = np.where(is_later, np.random.default_rng(0).uniform(0, 1.2, 800), np.inf)
    table = table.assign(time=np.minimum(table["time"], ends), event=table["event"] * (table["time"] <= ends))
    pd.DataFrame({"id": table["id"], "repeat": 0, "fold": is_later - 1}).to_csv("eras.csv", index=False)
    result = run(table, fold_file="eras.csv")
    y, rows = result.held_out("cox")
    own, times = Surv.from_arrays(y.event, y.left), result.timeline.brier_times
    survival = Predictions.from_frame(rows).spared_at(times)
    assert result.means.loc["cox", "ibs"] == pytest.approx(integrated_brier_score(own, own, survival, times))


def test_a_weighted_case_cohort_sample_stands_for_its_cohort():
    rng = np.random.default_rng(0)
    marker = rng.normal(size=12000)
    times = rng.exponential(10 * np.exp(-marker))
    whole = pd.DataFrame({"time": np.minimum(times, 1), "event": 1 * (times <= 1), "marker": marker})
    sample = whole[(times <= 1) | (rng.uniform(size=12000) < 0.1)]
    result = run(sample.assign(w=np.where(sample["event"], 1, 10)), data={"weight": "w"})
    true_risk = -np.expm1(-np.exp(marker) / 10)
    brier = result.scores_by_time.query("model == 'cox' and metric == 'brier' and time == 1")["value"].item()
    assert brier == pytest.approx(np.square(whole["event"] - true_risk).mean(), abs=0.008)
    survival = st.load_model("out").predict_survival(whole[["marker"]].clip(-3, 3), [1])
    assert 1 - np.mean(survival) == pytest.approx(whole["event"].mean(), abs=0.012)


def test_no_covariates_survives_a_first_entrant_who_dies_alone():
    rng = np.random.default_rng(0)
    entry = np.append(0.01, rng.uniform(0.1, 1, 2000))
    y = st.Outcome.right_censored(np.append(0.05, entry[1:] + rng.exponential(size=2000)), np.ones(2001), entry)
    at_one, at_two = st.make_model("km").fit(np.zeros((2001, 1)), y).predict_survival(np.zeros((1, 1)), [1, 2])[0]
    assert at_two / at_one == pytest.approx(np.exp(-1), abs=0.04)


def test_only_two_plain_regressions_get_the_narrow_allowance_for_training():
    cohort_table(300).to_csv("cohort.csv", index=False)
    plan = make_plan(load_config("cohort.csv", {"models": "cox,weibull,rsf,lasso,univariate+cox", "trials": 0}))
    results = {own.label: [run_task(plan, Task(own, split), None) for split in plan.splits] for own in plan.candidates}
    comparison = Comparison(plan, results)
    pairs = comparison.differences().set_index(["model", "other", "metric"])
    wide = [("cox", "km"), ("rsf", "cox"), ("lasso", "cox"), ("univariate+cox", "cox")]
    for (model, other), allowance in {("weibull", "cox"): 1.15, **dict.fromkeys(wide, 2**0.5)}.items():
        difference = comparison.scores[model]["ibs"] - comparison.scores[other]["ibs"]
        row = pairs.loc[model, other, "ibs"]
        error = max(allowance * np.linalg.norm(difference.influence), difference.values.std(ddof=1) / 5**0.5)
        assert row["high"] - row["low"] == pytest.approx(2 * 1.96 * error, rel=0.01)
