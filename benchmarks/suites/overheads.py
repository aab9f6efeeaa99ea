"""What a command spends on other things than models."""

import contextlib
import sys
import tempfile
import time
from unittest import mock

from benchmarks.harness import Row, process_seconds
from benchmarks.memory import in_new_process


def rows():
    seconds = process_seconds(sys.executable, "-m", "survtrack", "--help")
    yield Row("`survtrack --help`", "", "half a second", 0.5, seconds, 1)
    whole, tracking, report = in_new_process(_study)
    check = f"of {whole:.0f} s, tracking takes {tracking:.1f} with a new database, and the report {report:.1f}"
    yield Row(
        "Tracking and report", "quickstart, 3 repeats", "a fifth of the study", whole / 5, tracking + report, 1, check
    )


def _study():
    """Seconds of wall clock, which counts the waits for the disk. Importing MLflow counts as tracking."""
    began = time.time()
    from survtrack.tracking.tracker import Tracker
    from survtrack.workflows import run

    tracking, report = [], []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), contextlib.ExitStack() as patches:
        patches.enter_context(mock.patch.object(run, "write_report", _clocked(run.write_report, report)))
        for name in ("__enter__", "add_task", "add_results", "finish", "__exit__"):
            patches.enter_context(mock.patch.object(Tracker, name, _clocked(getattr(Tracker, name), tracking)))
        run.run_study("quickstart", progress=False, repeats=3, jobs=1, tracking={"uri": f"sqlite:///{folder}/runs.db"})
    return time.time() - began, sum(tracking), sum(report)


def _clocked(function, seconds):
    def call(*arguments):
        began = time.time()
        value = function(*arguments)
        seconds.append(time.time() - began)
        return value

    return call
