"""Hidden outcomes and unlabeled subjects in a study."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from survtrack import InputError, Outcome, load_results, run_study
from survtrack.cohort.cohort import Cohort
from survtrack.storage import archive
from survtrack.study.design.hidden_outcomes import final_split
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from survtrack.study.running.tasks import Task, fit_task, run_task
from tests.helpers import cohort_table, simulate

N = 120
# An unvalidated student always shows the mark of its unlabeled rows.
SETTINGS = {"dfsc": {"params": {"n_estimators": 10, "levels": 2, "validate": False}}}


def plan_of(model, groups=None, **keys):
    study = {"models": [model], "trials": 2, "inner_folds": 2, "folds": 3, "hide_outcomes": 0.5, "settings": SETTINGS}
    return make_plan(load_config(study | keys), Cohort(np.arange(N).astype(str), *simulate(N), groups))


def learned(plan, split, columns_of=False, outcomes_of=False):
    """The trials and the fitted model, once the flagged rows have other columns or outcomes."""
    cohort, other = plan.cohort, simulate(N, seed=1)[1]
    X = cohort.features.assign(marker=cohort.features["marker"] * np.where(columns_of, -3, 1))
    y = Outcome.interval(*np.where(outcomes_of, [other.left, other.right], [cohort.outcome.left, cohort.outcome.right]))
    changed, task = replace(plan, cohort=replace(cohort, features=X, outcome=y)), Task(plan.candidates[-1], split)
    search = run_task(changed, task, None).search
    return [(t.params, t.value) for t in search.trials], archive.to_bytes(fit_task(changed, task, search.params))


def test_test_rows_are_never_unlabeled_rows_and_hidden_rows_are():
    plan = plan_of("dfsc")
    split = plan.splits[0]
    untouched = learned(plan, split)
    assert learned(plan, split, split.is_test, split.is_test) == untouched
    trials, model = learned(plan, split, columns_of=split.is_hidden)
    assert trials != untouched[0]
    assert model != untouched[1]


@pytest.mark.parametrize("name", ["km", "lasso", "svm", "rsf", "xgb_cox", "dfsc"])
def test_hidden_outcomes_reach_no_search_and_no_fit(name):
    plan = plan_of(name)
    split = plan.splits[0]
    untouched = learned(plan, split)
    assert learned(plan, split, split.is_hidden & (name != "dfsc"), split.is_hidden) == untouched
    assert learned(plan, split, outcomes_of=np.isin(np.arange(N), split.train[:5]))[1] != untouched[1]


def test_the_saved_model_has_the_same_share_hidden():
    plan = plan_of("cox")
    kept = final_split(plan.config, plan.cohort).train
    model = run_task(plan, Task(plan.candidates[-1], None), None).model
    assert len(kept) == N / 2
    assert model.preparer_.centre_[0] == pytest.approx(plan.cohort.features["marker"][kept].median())


def test_hiding_keeps_groups_whole_and_events_in_proportion_for_every_model():
    groups = np.arange(N) // 2
    plan, other = plan_of("cox", groups), plan_of("dfsc", groups)
    for split, same in zip(plan.splits, other.splits, strict=True):
        np.testing.assert_array_equal(split.train, same.train)
        assert not set(groups[split.is_hidden]) & set(groups[~split.is_hidden])
        assert not (split.is_hidden & split.is_test).any()
        events = plan.cohort.outcome.event
        assert abs(events[split.is_hidden].sum() - events[split.train].sum()) <= 2


def test_the_fingerprint_covers_the_share():
    assert len({plan_of("cox", hide_outcomes=share).fingerprint for share in (0, 0.3, 0.5)}) == 3


def test_a_share_that_leaves_no_event_is_refused():
    with pytest.raises(InputError, match="Hide a smaller share"):
        plan_of("cox", hide_outcomes=0.999)


def test_a_study_says_when_there_is_nothing_to_self_train_on():
    assert "dfsc cannot self-train" in plan_of("dfsc", hide_outcomes=0).notes[-1]


def test_unlabeled_subjects_come_from_empty_outcomes_and_a_second_table(cli):
    table = cohort_table(150)
    table.loc[100:119, ["time", "event"]] = np.nan
    table[:120].to_csv("cohort.csv", index=False)
    # The first ten of these are in the cohort, so each is some fold's test row.
    pd.concat([table[:10], table[120:]]).drop(columns=["time", "event"]).to_csv("more.csv", index=False)
    options = ["--unlabeled", "more.csv", "--use-unlabeled", "--models", "dfsc", "--trials", 0, "--folds", 2]
    keys = ["tracking.enabled=false", "settings.dfsc.params.n_estimators=10"]
    assert cli("run", "cohort.csv", *keys, *options, "--jobs", 1, "--out", "out")[0] == 0
    assert set(load_results("out").table("self_training")["unlabeled"]) == {50}


def test_the_shipped_study(tmp_path):
    quick = {"settings.dfsc.params.n_estimators": 10, "settings.stability+ridge.params.stability__n_subsamples": 20}
    common = {"folds": 2, "jobs": 1, "tracking.enabled": False, "progress": False}
    result = run_study("deep_forest", "a", **common, **quick, **{"analyses.hidden_shares.shares": [0]})
    assert not result.failures
    assert {"lasso", "svm", "rsf", "xgb_cox", "dfsc", "dfsc-one_level", "dfsc-no_unlabeled"} <= set(result.means.index)
    assert result.table("signature_correlation")["gene"].nunique() == 20
    page = (tmp_path / "a" / "report.html").read_text()
    assert all(text in page for text in ("At each share every model", "Student kept", "Stable genes", "Ablations"))

    genes_alone = {"rsf": {"params": {"preparer__columns": "omics"}}}
    plain = run_study("gse7390", "b", **common, models="rsf", trials=0, settings=genes_alone)
    swept = result.table("hidden_shares").set_index(["model", "metric", "hidden_share"])["mean"]
    assert swept["rsf", "c_index", 0] == pytest.approx(plain.means.loc["rsf", "c_index"])
    assert swept["rsf", "c_index", 0.5] == pytest.approx(result.means.loc["rsf", "c_index"])
