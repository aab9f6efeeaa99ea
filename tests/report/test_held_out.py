import shutil

import numpy as np
import pandas as pd
import pytest

import survtrack as st
from survtrack.report.cautions import cautions
from survtrack.report.held_out import HeldOut
from survtrack.report.sections.calibration import calibration_section
from survtrack.report.sections.curves import curves_section
from survtrack.report.sections.decisions import decisions_section
from tests.helpers import cohort_table

pytestmark = pytest.mark.usefixtures("bare_reports")

QUICK = {"models": "cox", "trials": 0, "choose": "cox", "jobs": 1, "tracking": {"enabled": False}}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("held_out")
    cohort_table(600).to_csv(folder / "cohort.csv", index=False)
    return st.run_study(folder / "cohort.csv", folder / "out", holdout=0.3, repeats=4, **QUICK)


def changed(study, **columns):
    """The same study with other columns in predictions.parquet."""
    shutil.copytree(study.folder, "copy", dirs_exist_ok=True)
    study.predictions.assign(**columns).to_parquet("copy/predictions.parquet")
    return st.load_results("copy")


def test_every_tested_subject_has_its_first_prediction_and_its_third_in_that_split(study):
    tested = study.predictions.query("model == 'cox'")
    thirds = tested.groupby("repeat")["risk"].transform(lambda risk: 3 * (risk.rank() - 0.5) // len(risk))
    first = tested.sort_values("repeat", kind="stable").drop_duplicates("id")
    held_out = HeldOut.of(study, "cox")
    pd.testing.assert_frame_equal(held_out.rows, first)
    np.testing.assert_array_equal(held_out.thirds, thirds[first.index])
    assert len(held_out.y) > 2 * len(study.held_out("cox")[0])
    assert held_out.weights is None


def test_a_subjects_several_rows_are_all_kept():
    pd.concat([cohort_table(80)] * 2).to_csv("cohort.csv", index=False)
    result = st.run_study({"data": {"table": "cohort.csv", "group": "id"}, "repeats": 2, **QUICK}, "out")
    assert len(HeldOut.of(result, "cox").y) == 160


def test_weights_reach_the_sections_and_validate_agrees_with_the_report(study):
    table = study.predictions
    weighted = changed(study, weight=np.where(table["right"] < 1, 4.0, table["group"] % 2))
    held_out = HeldOut.of(weighted, "cox")
    assert held_out.weights.min() == 1
    shares = np.bincount(held_out.thirds, held_out.weights) / held_out.weights.sum()
    np.testing.assert_allclose(shares, 1 / 3, atol=0.04)
    assert "Log-rank" in curves_section(study).blocks[0].svg
    assert "Log-rank" not in curves_section(weighted).blocks[0].svg
    assert "cox, p " in calibration_section(study).blocks[-1].svg
    assert "cox, p " not in calibration_section(weighted).blocks[-1].svg
    assert decisions_section(weighted).blocks[0].svg != decisions_section(study).blocks[0].svg
    assert "too low: calibration observed/expected" in " ".join(cautions(weighted))


def test_extreme_predictions_get_a_caution_and_sound_ones_none(study):
    assert "The risks that" not in " ".join(cautions(study))
    survival = study.predictions.filter(regex="^survival_")
    extreme = changed(study, **np.exp(-(np.log(survival) ** 2)))
    assert "too extreme: calibration slope" in " ".join(cautions(extreme))


def test_a_quarter_emptied_by_censoring_gets_a_caution_and_one_emptied_by_events_none(study):
    table = study.predictions
    leaves_early = (table["risk"] > 0.3) & (table["left"] > 0.3)
    left = table["left"].mask(leaves_early, 0.3)
    censored = changed(study, left=left, right=table["right"].mask(leaves_early, np.inf))
    assert "highest-risk quarter" in " ".join(cautions(censored))
    assert "lowest-risk quarter" not in " ".join(cautions(censored))
    died = changed(study, left=left, right=table["right"].mask(leaves_early, 0.3))
    assert "quarter" not in " ".join(cautions(died))


def test_paquids_thin_follow_up_is_named(real_data):
    result = st.run_study(real_data / "cohorts/paquid_cognitive/clinical.csv", "out", **QUICK)
    assert "5 of the 105 subjects in the highest-risk quarter" in " ".join(cautions(result))
