import getpass
import json
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import optuna
import pytest
from mlflow import MlflowClient
from optuna.storages.journal import JournalFileBackend, JournalStorage

import survtrack as st
from survtrack.tracking.moving import PROJECT_TAG
from survtrack.tracking.store import open_client
from tests.helpers import ROOT, cohort_table
from tests.services import free_port, local_uri, logged_runs


def run(out="out", **overrides):
    return st.run_study("gbsg2", out, **{"models": "cox", "folds": 3, "jobs": 1} | overrides)


def journal_studies():
    storage = JournalStorage(JournalFileBackend("optuna.journal"))
    return {name: optuna.load_study(study_name=name, storage=storage) for name in optuna.get_all_study_names(storage)}


def test_a_study_is_logged_once_however_often_it_is_run():
    run()
    result = run()
    client, runs = logged_runs()
    parent, cox = runs["gbsg2"], runs["cox"]
    assert {name: run.info.status for name, run in runs.items()} == dict.fromkeys(["gbsg2", "km", "cox"], "FINISHED")
    assert cox.data.tags["mlflow.parentRunId"] == parent.info.run_id
    assert parent.data.params["data_hash"] == result.manifest.cohort.hash
    assert cox.data.metrics["ibs"] == pytest.approx(result.means.loc["cox", "ibs"])
    assert cox.data.metrics["vs_km/ibs_p"] == pytest.approx(result.difference("cox", "km", "ibs")["p"])
    history = sorted(client.get_metric_history(cox.info.run_id, "fold/c_index"), key=lambda metric: metric.step)
    assert [m.value for m in history] == result.scores.query("model == 'cox' and metric == 'c_index'")["value"].tolist()
    artifacts = {artifact.path for artifact in client.list_artifacts(parent.info.run_id)}
    assert {"report.html", "study.yaml"} <= artifacts
    for logged in (parent, cox):
        (used,) = logged.inputs.dataset_inputs
        assert (used.dataset.name, used.dataset.digest) == ("gbsg2", result.manifest.cohort.hash)
        assert logged.info.user_id == getpass.getuser()
    tuned = json.loads(Path("out/model/model.json").read_text())["tuned"]
    assert cox.data.params["tuned.alpha"] == str(tuned["alpha"])
    assert [float(text) for text in cox.data.params["fold_tuned.alpha"].split(",")] == result.tuned["value"].tolist()
    (model,) = client.search_logged_models([parent.info.experiment_id])
    assert (model.name, model.status, model.model_uri) == ("cox", "READY", parent.data.tags["survtrack.model_uri"])
    assert {metric.key: metric.value for metric in model.metrics}["ibs"] == cox.data.metrics["ibs"]

    studies = journal_studies()
    assert [name.split(" / ")[2] for name in sorted(studies)] == ["all rows", *(f"repeat 0 fold {k}" for k in range(3))]
    assert [len(study.trials) for study in studies.values()] == [5] * 4
    assert {tuple(study.metric_names) for study in studies.values()} == {("ibs",)}
    assert [studies[name].best_params["alpha"] for name in sorted(studies)[1:]] == result.tuned["value"].tolist()


def test_a_broken_store_costs_no_results_and_a_cut_journal_is_mended(caplog):
    Path("optuna.journal").write_text('{"op_code": 0, "worker')
    assert run(tracking={"uri": "nonsense://user:secret@nowhere"}).chosen == "cox"
    assert "MLflow could not be written" in caplog.text
    assert "secret" not in caplog.text + Path("out/study.yaml").read_text()
    assert len(journal_studies()) == 4


def test_a_runs_duration_is_the_time_worked_and_not_the_time_since(monkeypatch):
    started = time.time()
    run(trials=0, tracking={"enabled": False})
    real_time = time.time
    monkeypatch.setattr(time, "time", lambda: real_time() + 86_400)
    run(trials=0)
    monkeypatch.setattr(time, "time", lambda: real_time() + 2 * 86_400)
    run(trials=0)
    client, runs = logged_runs()
    seconds = {name: (run.info.end_time - run.info.start_time) / 1000 for name, run in runs.items()}
    in_folds = sum(metric.value for metric in client.get_metric_history(runs["km"].info.run_id, "fold/seconds"))
    assert seconds["km"] == pytest.approx(in_folds, abs=0.002)
    assert seconds["km"] + seconds["cox"] < seconds["gbsg2"] < real_time() - started


def test_mlflow_run_becomes_the_parent_and_reads_paths_from_the_callers_folder(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", local_uri())
    cohort_table().to_csv("mine.csv", index=False)
    options = ["-P", "out=out", "-P", "overrides=models=cox trials=0 data.table=mine.csv"]
    subprocess.run(["mlflow", "run", ROOT, "--env-manager", "local", *options], check=True, capture_output=True)
    assert st.load_results("out").manifest.cohort.subjects == 150
    _, runs = logged_runs()
    assert set(runs) == {"quickstart", "km", "cox"}
    assert runs["quickstart"].data.params["study"] == "quickstart"
    assert runs["cox"].data.tags["mlflow.parentRunId"] == runs["quickstart"].info.run_id


def test_the_ui_serves_both_on_loopback_and_stops_both():
    run()
    ports = free_port(), free_port()
    command = [sys.executable, "-m", "survtrack", "ui", f"--mlflow-port={ports[0]}", f"--optuna-port={ports[1]}"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ui:
        try:
            announced = next(line for line in ui.stdout if line.startswith("MLflow  http://127.0.0.1"))
            assert announced.endswith("/#/experiments/1/runs?workflowType=machine_learning\n")
            experiments = f"http://127.0.0.1:{ports[0]}/api/2.0/mlflow/experiments/search?max_results=9"
            assert b"survtrack" in opener.open(experiments, timeout=60).read()
            assert (
                b"gbsg2 / cox / repeat 0 fold 0"
                in opener.open(f"http://127.0.0.1:{ports[1]}/api/studies", timeout=60).read()
            )
        finally:
            ui.terminate()
            ui.communicate(timeout=60)
    for port in ports:
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port))


@pytest.mark.parametrize("is_there", [True, False])
def test_the_users_own_experiment_keeps_its_place(is_there, monkeypatch, tmp_path):
    secure = tmp_path / "secure" / "mlartifacts"
    if is_there:
        secure.mkdir(parents=True)
    Path("project").mkdir()
    monkeypatch.chdir("project")
    experiment = open_client(local_uri()).create_experiment("mine", secure.as_uri())
    run(trials=0, tracking={"experiment": "mine"})
    assert open_client(local_uri()).get_experiment(experiment).artifact_location == secure.as_uri()
    assert list(secure.rglob("predictions.parquet"))
    assert not Path("mlartifacts").exists()
    assert not (secure / ".gitignore").exists()


def test_the_experiment_of_mlflow_run_follows_a_copy(monkeypatch, tmp_path):
    Path("old").mkdir()
    monkeypatch.chdir("old")
    open_client(local_uri())
    shutil.copytree(tmp_path / "old", tmp_path / "new")
    monkeypatch.chdir(tmp_path / "new")
    assert open_client(local_uri()).get_experiment("0").artifact_location == (tmp_path / "new/mlruns/0").as_uri()


@pytest.mark.parametrize(
    ("relocate", "is_tagged"), [(shutil.move, True), (shutil.copytree, True), (shutil.move, False)]
)
def test_artifacts_follow_the_project_folder(relocate, is_tagged, monkeypatch, tmp_path):
    Path("old").mkdir()
    monkeypatch.chdir("old")
    run(trials=0, register_as="risk")
    if not is_tagged:  # As release 0.1 left it.
        logged_runs()[0].delete_experiment_tag("1", PROJECT_TAG)
    relocate(tmp_path / "old", tmp_path / "new")
    monkeypatch.chdir(tmp_path / "new")
    before = sorted((tmp_path / "old").rglob("*"))
    run("second", trials=0, name="second")
    assert sorted((tmp_path / "old").rglob("*")) == before
    client = MlflowClient(local_uri(), local_uri())
    for study in client.search_runs(["1"], "tags.`survtrack.role` = 'study'"):
        assert study.info.artifact_uri.startswith((tmp_path / "new").as_uri())
        assert "report.html" in {artifact.path for artifact in client.list_artifacts(study.info.run_id)}
    assert client.get_model_version_download_uri("risk", "1").startswith((tmp_path / "new").as_uri())
    for model in client.search_logged_models(["1"]):
        assert model.artifact_location.startswith((tmp_path / "new").as_uri())


def test_a_deleted_experiment_gives_up_its_name():
    run(trials=0)
    logged_runs()[0].delete_experiment("1")
    run(trials=0, register_as="risk")
    client, runs = logged_runs()
    assert {run.info.experiment_id for run in runs.values()} == {"2"}
    assert client.get_experiment("1").lifecycle_stage == "deleted"
    assert len(client.search_model_versions()) == 1


def test_a_query_in_a_sqlite_uri_is_no_part_of_the_files_name():
    run(trials=0, tracking={"uri": f"{local_uri()}?timeout=20"})
    assert "cox" in logged_runs()[1]
    assert not list(Path().glob("*timeout*"))
