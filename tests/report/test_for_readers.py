"""What a reader would copy from a page is what the saved model has and gives."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

import survtrack as st
from survtrack.report.sections.search import search_section
from survtrack.report.wording import number
from tests.helpers import cohort_table


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("read")
    cohort_table(150).to_csv(folder / "cohort.csv", index=False)
    options = {"models": "cox", "choose": "cox", "folds": 2, "jobs": 1, "tracking": {"enabled": False}}
    return st.run_study(folder / "cohort.csv", folder / "out", progress=False, **options)


def test_the_search_section_has_the_saved_models_own_settings(study):
    saved = search_section(study).blocks[0].frame.set_index("Parameter")["Value"]
    tuned = json.loads((study.folder / "model/model.json").read_text())["tuned"]
    assert float(saved["alpha"]) == tuned["alpha"] == st.load_model(study.folder).model.alpha


def test_a_subjects_page_leads_with_the_chance_that_predict_gives(study, cli):
    pd.DataFrame([{"id": "new", "marker": 1.0, "stage": "late", "age": None, "site": "a"}] * 2).assign(
        id=["new", "other"], age=[None, 60]
    ).to_csv("new.csv", index=False)
    assert cli("predict", study.folder, "new.csv", "--times", "0.7", "--out", "risks.csv")[0] == 0
    explain = ["explain", study.folder, "new.csv", "--subject", "new", "--out", "page.html", "--times"]
    assert cli(*explain, "0.3,0.7")[0] == 0
    page = Path("page.html").read_text()
    chance = 1 - pd.read_csv("risks.csv")["survival_0.7"][0]
    assert re.search('class="headline">(.*?)<', page)[1] == f"By time 0.7, the chance of the event is {chance:.0%}."
    assert "are imputed: age." in page
    assert "Keep --times" in cli(*explain, "99")[2]


def test_no_number_is_minus_zero():
    assert number(-1e-9) == "0.0000"
