from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survtrack as st
from survtrack.models.cox.cox import Cox
from tests.helpers import cohort_table

QUICK = {"models": "cox", "folds": 3, "trials": 0, "jobs": 1, "tracking.enabled": False}


def run(out="out", table=None, **overrides):
    (cohort_table() if table is None else table).to_csv("cohort.csv", index=False)
    return st.run_study("cohort.csv", out, **QUICK | overrides)


def test_the_results_folder_is_whole():
    result = run(repeats=2, trials=5)
    names = {"study.yaml", "scores.csv", "comparisons.csv", "folds.parquet", "predictions.parquet", "report.html"}
    assert names | {"pseudo_values", "tasks", "model"} <= {path.name for path in Path("out").iterdir()}
    assert result.scores.columns.tolist() == ["model", "repeat", "fold", "metric", "value"]
    assert (result.scores.groupby(["model", "metric"]).size() == 6).all()
    assert (result.predictions.groupby(["model", "id"]).size() == 2).all()
    assert result.chosen == "cox"
    ibs = result.scores.query("metric == 'ibs'").groupby("model")["value"].mean()
    assert result.difference("km", "cox", "ibs")["difference"] == pytest.approx(ibs["km"] - ibs["cox"])
    fold = result.predictions.query("model == 'cox' and repeat == 1 and fold == 2")
    recorded = result.scores.query("model == 'cox' and repeat == 1 and fold == 2 and metric == 'c_index'")
    assert st.concordance(st.Outcome.interval(fold["left"], fold["right"]), fold["risk"]) == recorded["value"].item()


def test_one_seed_gives_the_same_scores_in_one_process_or_two():
    study = {"models": "cox,gtsurvival", "trials": 2, "folds": 2, "inner_folds": 2}
    first = run("first", **study).scores
    pd.testing.assert_frame_equal(run("second", jobs=2, **study).scores, first, check_exact=True)
    assert not run("third", seed=1).scores.query("model == 'km'").equals(run("fourth").scores.query("model == 'km'"))


def test_the_recorded_config_runs_again():
    first = run(seed=3)
    again = st.run_study("out/study.yaml", "again", tracking={"enabled": False})
    pd.testing.assert_frame_equal(again.scores, first.scores, check_exact=True)


def test_a_second_run_computes_only_what_is_new():
    run()
    written = {path: path.stat().st_mtime_ns for path in Path("out/tasks").iterdir()}
    result = run(models="cox,shrunk", settings={"shrunk": {"model": "cox", "params": {"alpha": 500}}})
    assert {path: path.stat().st_mtime_ns for path in written} == written
    assert set(result.scores["model"]) == {"km", "cox", "shrunk"}


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"table": cohort_table(seed=1)}, {"settings.cox.params.alpha": 1}, {"models": "km"}]
)
def test_another_studys_results_are_never_overwritten(change):
    run()
    before = Path("out/scores.csv").read_bytes()
    with pytest.raises(st.InputError, match="another --out"):
        run(**change)
    assert Path("out/scores.csv").read_bytes() == before


def test_a_folder_of_other_files_is_left_alone():
    with pytest.raises(st.InputError, match="already holds"):
        run(".")


def test_one_models_failure_leaves_the_others_whole(cli, monkeypatch):
    whole = run("whole").scores
    monkeypatch.setattr(Cox, "_fit", lambda *_: 1 / 0)
    code, output, errors = cli("run", "cohort.csv", *(f"{key}={value}" for key, value in QUICK.items()), "--out", "out")
    assert code == 1
    assert "cox failed in repeat 0 fold 0: ZeroDivisionError" in errors
    assert "km has the best" in output
    pd.testing.assert_frame_equal(st.load_results("out").scores, whole.query("model == 'km'"))


def test_a_single_split_gets_intervals():
    row = run(table=cohort_table(600), holdout=0.3).difference("cox", "km", "c_index")
    assert row["test"] == "subjects"
    assert 0.1 < row["low"] < row["difference"] < row["high"] < 0.4


def test_grouped_rows_share_a_fold():
    run(table=cohort_table().assign(family=np.arange(150) // 3), data={"group": "family"})
    folds = pd.read_parquet("out/folds.parquet")
    assert (folds.groupby(np.arange(150) // 3)["fold"].nunique() == 1).all()


def test_a_fold_without_a_comparable_pair_loses_only_its_c():
    table = cohort_table(90).sort_values("time", ignore_index=True)
    table.loc[89, "event"] = 1
    fold = np.where(table["event"] == 1, 1 + table.index % 2, table.index % 3)
    fold[89] = 0
    table[["id"]].assign(repeat=0, fold=fold).to_csv("folds.csv", index=False)
    result = run(table=table, fold_file="folds.csv", trials=3)
    scores = result.scores.query("model == 'cox'").pivot(index="fold", columns="metric", values="value")
    assert scores["c_index"].isna().tolist() == [True, False, False]
    assert scores[["ibs", "log_likelihood", "mse"]].notna().all(axis=None)
    assert "Harrell C is missing in repeat 0 fold 0: no pair" in " ".join(result.notes)


def test_under_delayed_entry_the_networks_search_leaves_out_pseudo_values():
    table = cohort_table()
    table["start"] = table["time"] * np.random.default_rng(0).uniform(-1, 0.5, 150).clip(0)
    study = {"table": table, "models": "ndf", "data": {"entry": "start"}, "trials": 4, "folds": 2}
    result = run(**study)
    assert result.lead_metric == "log_likelihood"
    assert result.means.index.tolist() == ["ndf", "km"]
    assert set(result.tuned.query("parameter == 'loss'")["value"]) == {"likelihood"}
    with pytest.raises(st.InputError, match="'ndf' does not take delayed entry, unless `loss` is likelihood"):
        run("other", **study, **{"settings.ndf.params.loss": "pseudo_values"})
    with pytest.raises(st.InputError, match="Take 'fast_pseudo' out of the search of `loss`"):
        run("other", **study, **{"settings.ndf.search.loss": ["likelihood", "fast_pseudo"]})


def test_training_reads_the_stored_pseudo_values(cli):
    on_pseudo_values = {"models": "ndf", "folds": 2, "settings.ndf.params.loss": "pseudo_values"}
    first = run("first", **on_pseudo_values)
    assert cli("pseudo-values", "cohort.csv", "--folds", 2, "--out", "stored")[0] == 0
    pd.testing.assert_frame_equal(run("second", **on_pseudo_values, pseudo_values="stored").scores, first.scores)
    for path in Path("stored").glob("*.parquet"):
        table = pd.read_parquet(path)
        table.iloc[:, 1:] *= -1
        table.iloc[:, 1:] += first.timeline.taus
        table.to_parquet(path)
    assert run("third", **on_pseudo_values, pseudo_values="stored").means.loc["ndf", "c_index"] < 0.45


def test_real_patients_score_as_known(real_data):
    quick = {"models": "cox,gtsurvival", "trials": 0, "jobs": 1, "tracking.enabled": False}
    paquid = st.run_study(real_data / "cohorts/paquid_cognitive/clinical.csv", "paquid", **quick).means
    assert paquid.loc[["cox", "gtsurvival"], "c_index"].between(0.77, 0.84).all()
    assert paquid.index[-1] == "km"


def test_the_quickstart_scores_as_known():
    means = st.run_study("quickstart", "out", trials=0, jobs=1, tracking={"enabled": False}).means
    assert means.loc["cox", "c_index"] == pytest.approx(0.68, abs=0.015)
    assert means.loc["gtsurvival", "c_index"] == pytest.approx(means.loc["cox", "c_index"], abs=0.02)
    assert means["ibs"].idxmax() == "km"
