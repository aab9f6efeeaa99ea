from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survtrack as st
from tests.helpers import cohort_table

pytestmark = pytest.mark.usefixtures("bare_reports")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    cohort_table().to_csv(folder / "cohort.csv", index=False)
    settings = {"models": "cox", "trials": 0, "data.time_unit": "years", "tracking.enabled": False}
    return st.run_study(folder / "cohort.csv", folder / "out", **settings).folder


def predict(cli, study, table, *options):
    table.to_csv("new.csv", index=False)
    out = () if "--out" in options else ("--out", "predicted.csv")
    return cli("predict", study, "new.csv", *out, *options)


def test_the_command_the_saved_model_and_a_fresh_fit_agree(cli, study):
    training, new = cohort_table(), cohort_table(20, seed=5).drop(columns=["time", "event"])
    assert predict(cli, study, new.iloc[:, ::-1], "--times", "1,2.5")[0] == 0
    written = pd.read_csv("predicted.csv", dtype={"id": str})
    assert written.columns.tolist() == ["id", "risk", "survival_1", "survival_2.5", "imputed", "problem"]
    assert written["id"].tolist() == new["id"].tolist()
    fresh = st.make_model("cox").fit(
        training.iloc[:, 3:], st.Outcome.right_censored(training["time"], training["event"])
    )
    for model in (st.load_model(study), fresh):
        np.testing.assert_allclose(written.iloc[:, 2:4], model.predict_survival(new, [1, 2.5]), atol=1e-9)


def test_times_are_converted_between_units(cli, study):
    predict(cli, study, cohort_table(5), "--times", "12", "--time-unit", "months")
    expected = st.load_model(study).predict_survival(cohort_table(5), [1])[:, 0]
    np.testing.assert_allclose(pd.read_csv("predicted.csv")["survival_12"], expected)


def test_the_studys_own_files_are_not_overwritten(cli, study):
    before = (study / "scores.csv").read_bytes()
    assert (
        "study's own scores.csv" in predict(cli, study, cohort_table(5), "--times", 1, "--out", study / "scores.csv")[2]
    )
    assert "study's own report.html" in cli("explain", study, "--out", study / "report.html")[2]
    assert (study / "scores.csv").read_bytes() == before


@pytest.mark.parametrize("content", ["", '{"model": "cox"', "[]", '{"model": "cox", "id_column": "id", "times": "x"}'])
def test_a_damaged_card_is_named_and_the_advice_mends_it(cli, content):
    cohort_table().to_csv("cohort.csv", index=False)
    command = ["run", "cohort.csv", "models=cox", "trials=0", "folds=2", "tracking.enabled=false", "--out", "out"]
    cli(*command)
    Path("out/model/model.json").write_text(content)
    code, _, errors = predict(cli, "out", cohort_table(5), "--times", 1)
    assert (code, "model.json is damaged" in errors) == (2, True)
    Path("out/model/model.json").unlink()
    cli(*command)
    assert predict(cli, "out", cohort_table(5), "--times", 1)[0] == 0


@pytest.mark.parametrize(
    ("dropped", "options", "message"),
    [
        (["marker"], ["--times", "1"], "new.csv: The table lacks column marker"),
        ([], ["--times", "24"], "past the training follow-up"),
        ([], ["--times", "soon"], "--times must hold numbers"),
        ([], ["--times", "1", "--out", "new.csv"], "would overwrite the input"),
    ],
)
def test_mistakes_exit_2_with_their_cause(cli, study, dropped, options, message):
    code, _, errors = predict(cli, study, cohort_table(5).drop(columns=dropped), *options)
    assert code == 2
    assert message in errors
