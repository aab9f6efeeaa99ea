"""What earlier releases stored must open, whole."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import survtrack as st
from survtrack.models.cox.cox import Cox
from survtrack.study.results.saved_model import SavedModel
from tests.stored.write import PIPELINES, SUBJECTS, TIMES

ARCHIVES = sorted(Path(__file__).parent.glob("format_*/*.zip"))


def test_every_catalog_entry_is_stored():
    assert set(PIPELINES) <= {path.stem for path in ARCHIVES}, "Run python -m tests.stored.write"


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_model_predicts_as_it_did(archive):
    shutil.unpack_archive(archive, "stored")
    subjects = pd.read_csv("stored/subjects.csv") if Path("stored/subjects.csv").exists() else SUBJECTS
    for path in sorted(Path("stored").rglob("expected.csv")) or pytest.fail("It holds no predictions."):
        expected = pd.read_csv(path).drop(columns="problem", errors="ignore")
        predicted = SavedModel.load(path.parent).predict(subjects, TIMES).table
        pd.testing.assert_frame_equal(predicted[expected.columns], expected, check_dtype=False, atol=1e-5)


@pytest.mark.parametrize(
    "archive", [path for path in ARCHIVES if path.stem == "results"], ids=lambda path: path.parent.name
)
def test_a_stored_results_folder_reports_predicts_and_explains(archive, cli, monkeypatch):
    monkeypatch.setattr(Cox, "search_space", {"alpha": [0.0, 3.0]})  # As a later release may change it.
    shutil.unpack_archive(archive, "stored")
    result = st.load_results("stored")
    assert result.means.index.tolist() == ["cox", "km"]
    assert len(result.predictions) == 160
    assert cli("report", "stored")[0] == 0
    assert cli("predict", "stored", "stored/cohort.csv", "--times", "1", "--out", "predicted.csv")[0] == 0
    assert cli("explain", "stored", "--subject", "0003")[0] == 0
