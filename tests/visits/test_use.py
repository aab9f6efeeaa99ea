"""A study of visits, and its model in use."""

import contextlib

import numpy as np
import pandas as pd
import pytest

import survtrack as st
from survtrack.study.results.saved_model import SavedModel

DATA = {"history": "visits.csv", "visit_time": "year", "landmarks": "0,1,2", "window": 2, "time_unit": "years"}
QUICK = {"models": "cox", "choose": "cox", "folds": 2, "trials": 0, "jobs": 1, "tracking": {"enabled": False}}


@pytest.fixture(scope="module")
def study(tables, tmp_path_factory):
    """With death competing."""
    folder = tmp_path_factory.mktemp("visits")
    for prefix, seed in (("", 0), ("new_", 1)):
        subjects, visits = tables(200, seed)
        causes = np.where(subjects["event"] == 0, "censored", np.where(subjects.index % 4, "relapse", "death"))
        subjects.assign(event=causes).to_csv(folder / f"{prefix}subjects.csv", index=False)
        visits.to_csv(folder / f"{prefix}visits.csv", index=False)
    data = DATA | {"event_value": "relapse", "censored": "censored"}
    with contextlib.chdir(folder):
        st.run_study("subjects.csv", "study", progress=False, data=data, **QUICK)
    return folder


def predicted(cli, study, table, *options):
    code, _, errors = cli("predict", study / "study", table, "--out", "risks.csv", *options)
    assert code == 0, errors
    return pd.read_csv("risks.csv")


def test_the_results(study):
    result = st.load_results(study / "study")
    assert not result.failures
    assert set(result.means.index) == {"km", "cox", "baseline_only", "last_value"}
    assert result.scores_by_time.groupby("cause")["landmark"].unique().map(list).tolist() == [[0, 1, 2]] * 2
    assert result.predictions.groupby("id")["fold"].nunique().max() == 1
    assert not result.predictions.duplicated(["model", "id", "landmark"]).any()
    assert result.table("time_varying_ratios").set_index("term").loc["marker", "low"] > 1
    page = (study / "study/report.html").read_text()
    assert "What the visits are worth" in page
    assert "Hazard ratios for current values" in page


def test_predictions_are_alike_by_every_way_in(study, cli):
    import mlflow.pyfunc

    from survtrack.tracking.serving import save_mlflow_model

    subjects = pd.read_csv(study / "new_subjects.csv")[["id", "arm"]]
    visits = pd.read_csv(study / "new_visits.csv")
    subjects.to_csv("subjects.csv", index=False)
    subjects.merge(visits).to_csv("long.csv", index=False)
    visits.query("year <= 1.5").to_csv("so_far.csv", index=False)
    visits.assign(year=12 * visits["year"]).to_csv("months.csv", index=False)
    times = ["--given", 1.5, "--times", "2.5,3.5"]
    expected = predicted(cli, study, "subjects.csv", "--history", study / "new_visits.csv", *times)
    assert expected["incidence_3.5"].std() > 0.05
    pd.testing.assert_frame_equal(predicted(cli, study, "subjects.csv", "--history", "so_far.csv", *times), expected)
    pd.testing.assert_frame_equal(predicted(cli, study, "long.csv", *times), expected)
    in_months = ["--history", "months.csv", "--time-unit", "months", "--given", 18, "--times", 42]
    np.testing.assert_allclose(
        predicted(cli, study, "subjects.csv", *in_months)["incidence_42"], expected["incidence_3.5"]
    )
    save_mlflow_model(SavedModel.load(study / "study"), study / "served")
    served = mlflow.pyfunc.load_model(str(study / "served"))
    answer = served.predict(subjects.merge(visits), {"given": 1.5})
    assert answer["id"].tolist() == expected["id"].tolist()
    np.testing.assert_allclose(answer["incidence_3.5"].astype(float), expected["incidence_3.5"])
    with pytest.raises(mlflow.MlflowException, match="given"):
        served.predict(subjects.merge(visits))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--times", 2], "Say which with --given"),
        (["--times", 5, "--given", 4], "at times from 0 to 2 years"),
        (["--times", 5, "--given", 1], "predicts up to 3"),
        (["--times", 2, "--given", 1], "own file with --history"),
    ],
)
def test_what_it_cannot_predict(study, cli, options, message):
    code, _, errors = cli("predict", study / "study", study / "new_subjects.csv", "--out", "risks.csv", *options)
    assert code
    assert message in errors


def test_a_far_value_at_an_earlier_visit_gets_no_prediction(study):
    visits = pd.DataFrame({"id": "a", "arm": "a", "year": [0, 1, 2], "marker": [1.0, 1.2, 1.4], "grade": "low"})
    mistyped = visits.assign(id="b", marker=[1.0, -999, 1.4])
    table = SavedModel.load(study / "study").predict(pd.concat([visits, mistyped]), [3], given=2).table
    assert table["problem"].tolist() == ["", "marker was -999 at an earlier visit, far outside training"]


def test_validation_is_of_those_at_risk_at_one_landmark(study, cli):
    history = [study / "new_subjects.csv", "--history", study / "new_visits.csv"]
    options = ["--landmarks", 1.5, "--out", "checked", "tracking.enabled=false"]
    code, _, errors = cli("validate", study / "study", *history, *options)
    assert code == 0, errors
    scored = pd.read_parquet("checked/predictions.parquet").set_index("id")
    assert set(scored.index) == set(pd.read_csv(study / "new_subjects.csv").query("time > 1.5")["id"])
    expected = predicted(cli, study, *history, "--given", 1.5, "--times", 3.5).set_index("id")
    np.testing.assert_allclose(scored["incidence_2"].astype(float), expected["incidence_3.5"][scored.index])


def test_a_subjects_page(study, cli):
    subject = pd.read_csv(study / "subjects.csv").query("time > 3")["id"].iloc[0]
    new = [study / "new_subjects.csv", "--history", study / "new_visits.csv", "--given", 1.5]
    for name, options, now in (("own.html", [], "2 years"), ("new.html", new, "1.5 years")):
        code, _, errors = cli("explain", study / "study", *options, "--subject", subject, "--out", study / name)
        assert code == 0, errors
        page = (study / name).read_text()
        assert all(text in page for text in ("From visit to visit", "Markers", f"It predicts at {now}"))
