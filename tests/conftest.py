import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

import survtrack  # noqa: F401  (turns telemetry off before any test imports mlflow)
from survtrack.cli.main import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def one_thread_a_worker():
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_RUN_ID"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("SURVTRACK_TEST_DATA"):
        pytest.skip("SURVTRACK_TEST_DATA does not name a folder of real cohorts")
    return Path(os.environ["SURVTRACK_TEST_DATA"])


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and gives its exit code, output and errors."""

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def browser():
    """Of one module, since a process can run only one Playwright at a time."""
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def _without_sections():
    """A study's report is still written, but empty. Drawing it takes most of a small study's time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("survtrack.workflows.run.SECTIONS", [])
        yield


bare_report = pytest.fixture(_without_sections, name="bare_report")
bare_reports = pytest.fixture(_without_sections, name="bare_reports", scope="module")
