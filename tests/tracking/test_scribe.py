"""MLflow, written by another process, and its databases, made from a copy."""

import contextlib
import sqlite3
import sys
from pathlib import Path

import psutil
import pytest
from mlflow import MlflowClient

from survtrack.cli.process import show_messages
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from survtrack.tracking.scribe import Scribe
from survtrack.tracking.store import open_client
from survtrack.workflows import run
from tests.services import local_uri, logged_runs

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")


@pytest.fixture
def scribe():
    started = Scribe(show_messages)
    yield started
    started.stop()


@pytest.fixture
def study(monkeypatch):
    """Runs a small one, with a report of no sections."""
    monkeypatch.setattr(run, "SECTIONS", ())

    def run_with(scribe, uri, out="out", **overrides):
        settings = {"models": "cox", "folds": 2, "trials": 0, "tracking": {"uri": uri}} | overrides
        return run.run_plan(make_plan(load_config("veterans", settings)), out, False, scribe)

    return run_with


def logged(uri):
    client, runs = logged_runs(uri)
    return {
        name: (
            each.info.status,
            each.data.params,
            {key: value for key, value in each.data.metrics.items() if key != "fold/seconds"},
            [file.path for file in client.list_artifacts(each.info.run_id)],
        )
        for name, each in runs.items()
    }


def test_it_logs_what_this_process_would(scribe, study):
    here, there = (f"sqlite:///{Path(name).resolve()}" for name in ("here.db", "there.db"))
    study(scribe, there, "a", register_as="risk")
    study(None, here, "b", register_as="risk")
    assert logged(there) == logged(here)
    assert "report.html" in logged(there)["veterans"][-1]
    assert MlflowClient(there, there).get_model_version("risk", "1").status == "READY"


def test_its_fault_reaches_the_user_and_costs_no_results(scribe, study, caplog):
    Path("mlflow.db").write_text("no database " * 100)
    with pytest.raises(run.NotRegisteredError, match="MLflow could not be written") as raised:
        study(scribe, local_uri(), register_as="risk")
    assert raised.value.result.chosen == "cox"
    assert caplog.text.count("MLflow could not be written") == 1
    assert "not a database" in caplog.text


def test_its_death_costs_no_results(study, caplog):
    before = set(psutil.Process().children())
    scribe = Scribe(sys.exit)
    assert study(scribe, local_uri()).chosen == "cox"
    scribe.stop()
    assert "the process that writes to it has died" in caplog.text
    assert set(psutil.Process().children()) <= before


def test_a_new_database_tells_nothing_of_an_earlier_one():
    for name in ("first", "second"):
        Path(name).mkdir()
        with contextlib.chdir(name):
            default = open_client(local_uri()).get_experiment("0")
            assert Path(default.artifact_location.removeprefix("file://")).is_relative_to(Path.cwd())
            assert list(default.tags.values()) == [Path.cwd().as_uri()]
    assert str(Path("first").resolve()).encode() not in Path("second/mlflow.db").read_bytes()
    with contextlib.closing(sqlite3.connect("second/mlflow.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
