"""Every shipped study runs, at a small size, and its report opens cleanly in a real browser."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

import survtrack as st
from survtrack.study.design.loading import shipped_studies

QUICK = {"folds": 2, "repeats": 1, "trials": 0, "jobs": 1, "tracking.enabled": False, "progress": False}
SMALLER = {
    "registry": {"data.where": "sex = M and age >= 72"},
    "rmst_simulation": {"simulation": {"subjects": 100, "features": [10, 20], "replications": 2}},
    "signatures": {"repeats": 2},
}
LAPTOP = {"width": 1280, "height": 800}


@pytest.fixture
def open_page():
    """Opens a file, and gives its headings once it has been found free of errors, requests and overflow."""
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("there is no chromium on PATH")

    def check(path):
        errors, requests = [], []
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=chromium).new_page(viewport=LAPTOP, offline=True)
            page.on("console", lambda message: errors.append(message.text))
            page.on("pageerror", errors.append)
            page.on("request", lambda request: requests.append(request.url))
            page.goto(path.resolve().as_uri())
            assert errors == []
            assert [url for url in requests if not url.startswith("data:")] == [path.resolve().as_uri()]
            assert page.evaluate("document.images.length && [...document.images].every(image => image.naturalWidth)")
            too_wide = "[...document.querySelectorAll('figure')].filter(f => f.scrollWidth > f.clientWidth + 1)"
            assert page.evaluate(f"{too_wide}.map(figure => figure.innerText)") == []
            return page.locator("h2").all_inner_texts()

    return check


@pytest.mark.parametrize("name", shipped_studies())
def test_a_shipped_studys_report(name, open_page):
    result = st.run_study(name, "out", **QUICK | SMALLER.get(name, {}))
    assert not result.failures
    assert open_page(result.folder / "report.html")[0] in ("The answer", "Experiment 1")


def test_the_report_on_real_interval_data(real_data, open_page):
    table = real_data / "cohorts/paquid_cognitive/clinical.csv"
    result = st.run_study(table, "out", models="cox,rsf", analyses={"subgroups": {"columns": "male"}}, **QUICK)
    headings = open_page(result.folder / "report.html")
    assert {"The answer", "Risk groups", "Calibration", "Decision curves", "Subgroups", "Hazard ratios"} <= set(
        headings
    )
