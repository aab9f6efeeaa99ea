from pathlib import Path

import pandas as pd
import pytest
from mlflow import MlflowClient
from scipy import stats

import survtrack as st
from survtrack.models.cox.cox import Cox
from survtrack.study.design.loading import load_config
from tests.helpers import cohort_table
from tests.services import local_uri

pytestmark = pytest.mark.usefixtures("bare_reports")

QUICK = {"models": ["cox", "blunt"], "folds": 2, "trials": 0, "jobs": 1}
BLUNT = {"blunt": {"model": "cox", "params": {"alpha": 3000}}}


def study(names, **settings):
    for seed, name in enumerate(names):
        Path(name).mkdir(exist_ok=True)
        cohort_table(seed=seed).rename(columns={"time": "t"}).to_csv(f"{name}/clinical.csv", index=False)
    cohorts = {name: {"table": f"{name}/clinical.csv"} for name in names}
    shared = {"data": {"time": "t", "event": "event"}, "tracking": {"enabled": False}, "settings": BLUNT}
    return {"cohorts": cohorts} | shared | QUICK | settings


def test_each_cohort_is_an_ordinary_study_and_they_are_ranked_together(monkeypatch):
    first = st.run_study(study("ab"), "out", progress=False)
    alone = st.run_study("b/clinical.csv", "alone", progress=False, **study("ab") | {"cohorts": {}})
    assert alone.name == "b-clinical"
    pd.testing.assert_frame_equal(st.load_results("out/cohorts/b").summary, alone.summary)

    result = st.run_study(study("abc"), "out", progress=False)
    assert ["Resumed" in " ".join(each.notes) for each in result.studies.values()] == [True, True, False]
    pd.testing.assert_frame_equal(result.means.iloc[:2], first.means)
    ranks = pd.read_csv("out/ranks.csv").query("metric == 'ibs'").set_index("model")
    assert ranks["mean_rank"].to_dict() == result.means.rank(axis=1).mean().to_dict()
    assert ranks["friedman"].iloc[0] == pytest.approx(stats.friedmanchisquare(*result.means.T.to_numpy()).statistic)
    assert result.winner == "cox"
    assert result.ranks_by("c_index").index[-1] == "km"
    (pair,) = result.comparisons.query("metric == 'ibs' and model == 'cox'").itertuples()
    assert (pair.wins, pair.wilcoxon_p) == (3, stats.wilcoxon(result.means["cox"], result.means["km"]).pvalue)
    assert "Critical difference" in Path("out/paper/ibs-2.svg").read_text()

    record = Path("out/grid.yaml").read_text()
    with pytest.raises(st.InputError, match="other seed"):
        st.run_study(study("abc", seed=1), "out")
    assert Path("out/grid.yaml").read_text() == record
    assert load_config("out/grid.yaml").cohorts["c"].time == "t"

    monkeypatch.setattr(Cox, "_fit", lambda *_: 1 / 0)
    grown = st.run_study(study("abcd"), "out", progress=False)
    assert grown.failures["cox"].startswith("d, ")
    assert "Not ranked, for lack of a score on some cohort: blunt, cox" in Path("out/report.html").read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cohorts.b.time": "nothing"}, "Cohort 'b'"),
        ({"cohorts.b.table": "a/clinical.csv"}, "hold the same data"),
        ({"cohorts.c.time": "t"}, "'c' has no table"),
        ({"data.table": "gbsg2"}, "either `data.table` or `cohorts`"),
        ({"fold_file": "folds.parquet"}, "is for one cohort"),
    ],
)
def test_a_mistake_in_any_cohort_is_found_before_anything_is_written(change, message):
    with pytest.raises(st.InputError, match=message):
        st.run_study(study("ab"), "out", **change)
    assert not Path("out").exists()


def test_paths_are_relative_to_the_study_file_and_tables_are_named_by_their_folders():
    Path("project").mkdir()
    Path("project/s.yaml").write_text("cohorts: {a: {table: a.csv, omics: genes.csv}, b: {table: gbsg2}}")
    cohorts = load_config("project/s.yaml").cohorts
    assert (cohorts["a"].omics, cohorts["b"].table) == (str(Path("project/genes.csv")), "gbsg2")
    names = {
        "lgg/raw/data_clinical_patient.txt": "lgg-data_clinical_patient",
        "tcga/gbm.csv": "gbm",
        "data.csv": "data",
    }
    for table, name in names.items():
        Path(table).parent.mkdir(parents=True, exist_ok=True)
        Path(table).touch()
        assert load_config(table).name == load_config(Path(table).resolve()).name == name


def test_the_winner_is_registered_for_each_cohort_under_one_parent_run():
    for _ in range(2):
        st.run_study(study("ab", name="paper", tracking={}, register_as="risk"), "out", progress=False)

    client = MlflowClient(local_uri(), local_uri())
    runs = {run.info.run_name: run for run in client.search_runs(["1"], "tags.`survtrack.role` = 'study'")}
    assert {name: run.info.status for name, run in runs.items()} == dict.fromkeys(
        ["paper", "paper-a", "paper-b"], "FINISHED"
    )
    assert runs["paper-b"].data.tags["mlflow.parentRunId"] == runs["paper"].info.run_id
    assert runs["paper"].data.metrics["mean_rank/cox"] == 1
    versions = sorted((version.name, version.tags["survtrack.model"]) for version in client.search_model_versions())
    assert versions == [("risk-a", "cox"), ("risk-b", "cox")]
