"""What earlier releases stored must open, whole."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import survtrack as st
from survtrack.core.times import horizons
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


@pytest.mark.parametrize(
    "archive", [path for path in ARCHIVES if path.stem == "results-analyses"], ids=lambda path: path.parent.name
)
def test_every_section_of_a_stored_report_is_drawn_again(archive, cli):
    shutil.unpack_archive(archive, "stored")
    assert cli("report", "stored")[0] == 0
    headings = re.findall("<h2>(.*)</h2>", Path("stored/report.html").read_text())
    expected = Path("stored/expected_headings.txt").read_text().splitlines()
    # A later release may draw more from the same folder.
    assert [heading for heading in headings if heading in expected] == expected
    assert cli("explain", "stored", "--model", "lasso")[0] == 0


def test_a_study_of_format_1_is_set_aside_whole_when_it_is_run_again():
    shutil.unpack_archive(Path(__file__).parent / "format_1/results.zip", "stored")
    before = {path.relative_to("stored"): path.read_bytes() for path in Path("stored").rglob("[!.]*") if path.is_file()}
    st.run_study("stored/cohort.csv", "stored", models="cox", folds=2, jobs=1, tracking={"enabled": False})
    (earlier,) = Path("stored/earlier").iterdir()
    theirs = {Path("cohort.csv"), Path("expected.csv")}
    assert {name: ((Path("stored") if name in theirs else earlier) / name).read_bytes() for name in before} == before
    # The log-likelihood of format 1 ran to the end of follow-up.
    old, new = (st.load_results(folder).means.drop(columns="log_likelihood") for folder in (earlier, "stored"))
    pd.testing.assert_frame_equal(old, new, rtol=0.02)


def test_a_study_keeps_its_times_under_other_defaults(cli, monkeypatch):
    st.run_study("gbsg2", "stored", models="cox", folds=2, trials=0, jobs=1, tracking={"enabled": False})
    cli("explain", "stored", "--subject", "3", "--out", "before.html")
    # As a later release may change them.
    monkeypatch.setattr(horizons, "_HORIZON_QUANTILE", 0.5)
    monkeypatch.setattr(horizons, "_DEFAULT_TAUS", 4)
    assert cli("explain", "stored", "--subject", "3", "--out", "after.html")[0] == 0
    assert Path("after.html").read_text() == Path("before.html").read_text()
    assert "The scores match" in cli("reproduce", "stored", "jobs=1")[1]


def test_a_model_of_format_1_has_coefficients_in_the_users_units_and_a_gate():
    shutil.unpack_archive(Path(__file__).parent / "format_1/cox.zip", "stored")
    model = st.load_model("stored")
    gain = model.predict(SUBJECTS.assign(marker=SUBJECTS["marker"] + 1)) - model.predict(SUBJECTS)
    assert gain == pytest.approx(model.coef_[model.names_ == "marker"].item())
    with pytest.raises(st.InputError, match="'age' is shifted"):
        model.predict(SUBJECTS.assign(age=20_000))
