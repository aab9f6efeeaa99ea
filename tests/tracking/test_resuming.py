"""Real interruptions. After each, the same command must give the scores of an unbroken run."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import optuna
import pandas as pd
import psutil
import pytest
from mlflow import MlflowClient
from optuna.storages.journal import JournalFileBackend, JournalStorage

import survtrack as st
from survtrack.tracking.runs import StudyRuns
from tests.services import local_uri, logged_runs, process, wait_until

pytestmark = pytest.mark.usefixtures("bare_reports")

STUDY = {"models": "cox", "folds": 4, "repeats": 4, "trials": 5}
TASKS = 2 * 16 + 1


def command(*extra, out="out"):
    settings = [f"{key}={value}" for key, value in STUDY.items()]
    return [sys.executable, "-m", "survtrack", "run", "gbsg2", *settings, "--out", out, *extra]


def saved_tasks():
    return {path: path.stat().st_mtime_ns for path in Path("out/tasks").glob("*.npz")}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return st.run_study("gbsg2", tmp_path_factory.mktemp("unbroken"), jobs=1, tracking={"enabled": False}, **STUDY)


def assert_same_scores(unbroken, folder="out"):
    pd.testing.assert_frame_equal(st.load_results(folder).scores, unbroken.scores, check_exact=True)


def assert_resumes(unbroken):
    before = saved_tasks()
    st.run_study("gbsg2", "out", jobs=1, **STUDY)
    assert before.items() <= saved_tasks().items()
    assert_same_scores(unbroken)
    client, runs = logged_runs()
    assert {name: run.info.status for name, run in runs.items()} == dict.fromkeys(["gbsg2", "km", "cox"], "FINISHED")
    assert len(client.get_metric_history(runs["cox"].info.run_id, "fold/ibs")) == 16
    summaries = optuna.get_all_study_summaries(JournalStorage(JournalFileBackend("optuna.journal")))
    assert [summary.n_trials for summary in summaries] == [5] * 17


MOMENTS = {
    "creating the database": lambda: Path("mlflow.db.opening").exists(),
    "midway": lambda: len(saved_tasks()) >= 9,
    "before the report": lambda: Path("out/scores.csv").exists(),
}


@pytest.mark.parametrize("moment", MOMENTS)
def test_kill_9(moment, unbroken):
    with process(*command("--jobs", 2 if moment == "midway" else 1)) as study:
        wait_until(MOMENTS[moment])
        workers = [child for child in psutil.Process(study.pid).children() if "Loky" in " ".join(child.cmdline())]
        study.kill()
        assert study.wait() == -signal.SIGKILL
        assert len(workers) == 2 * (moment == "midway")
        wait_until(lambda: not any(w.is_running() and w.status() != psutil.STATUS_ZOMBIE for w in workers))
    assert_resumes(unbroken)


def test_ctrl_c(unbroken):
    def interruptible():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with process(*command("--jobs", 1), stderr=subprocess.PIPE, preexec_fn=interruptible) as study:
        wait_until(MOMENTS["midway"])
        os.killpg(study.pid, signal.SIGINT)
        assert "Traceback" not in study.communicate()[1]
        assert study.returncode == 130
    assert {run.info.status for run in logged_runs()[1].values()} == {"KILLED"}
    assert_resumes(unbroken)


def test_ctrl_c_within_a_write_to_mlflow_waits_for_it(monkeypatch):
    write = StudyRuns.add_task
    monkeypatch.setattr(StudyRuns, "add_task", lambda *given: [signal.raise_signal(signal.SIGINT), write(*given)])
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        st.run_study("gbsg2", "out", jobs=1, **STUDY)
    signal.signal(signal.SIGINT, earlier)
    assert "fold/c_index" in logged_runs()[1]["km"].data.metrics


def test_a_dead_worker_is_replaced(unbroken):
    with process(*command("--jobs", 2, "tracking.enabled=false")) as study:
        wait_until(lambda: len(saved_tasks()) >= 3)
        next(child for child in psutil.Process(study.pid).children() if "Loky" in " ".join(child.cmdline())).kill()
        assert len(saved_tasks()) < TASKS
        assert study.wait() == 0
    assert_same_scores(unbroken)


def test_a_disk_that_takes_no_more(unbroken):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = subprocess.run(command("--jobs", "1"), preexec_fn=limit_file_size, capture_output=True, text=True)
    assert done.returncode == 2
    assert "predictions.parquet" in done.stderr.splitlines()[-1]
    assert len(saved_tasks()) == TASKS - 1
    assert_resumes(unbroken)


def test_a_damaged_task_is_computed_again(unbroken):
    shutil.copytree(unbroken.folder, "out")
    next(iter(saved_tasks())).write_bytes(b"")
    st.run_study("gbsg2", "out", jobs=1, tracking={"enabled": False}, **STUDY)
    assert_same_scores(unbroken)


def test_two_studies_at_once_in_one_directory(unbroken):
    with process(*command("name=a", out="a")) as first, process(*command("name=b", out="b")) as second:
        assert (first.wait(), second.wait()) == (0, 0)
    for folder in "ab":
        assert_same_scores(unbroken, folder)
    client = MlflowClient(local_uri())
    assert [run.info.status for run in client.search_runs(["1"])] == ["FINISHED"] * 6
    assert len(optuna.get_all_study_names(JournalStorage(JournalFileBackend("optuna.journal")))) == 2 * 17


def test_dask_gives_the_serial_scores_though_a_worker_is_killed(unbroken):
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=2, **loopback) as cluster,
        process(*command("--scheduler", cluster.scheduler_address, "tracking.enabled=false")) as study,
    ):
        wait_until(lambda: len(saved_tasks()) >= 3)
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert len(saved_tasks()) < TASKS
        assert study.wait() == 0
    assert_same_scores(unbroken)
