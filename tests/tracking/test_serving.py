import json
import urllib.error
import urllib.request
import zipfile
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest

import survtrack as st
from survtrack.compose.catalog import MODELS, make_pipeline
from survtrack.study.results.saved_model import SavedModel
from survtrack.tracking import serving
from survtrack.tracking.serving import save_mlflow_model
from tests.helpers import cohort_table, save_pipeline, simulate
from tests.services import free_port, local_uri, logged_runs, mlflow_service, post

NEW = cohort_table(6, seed=3).drop(columns=["time", "event"]).assign(site=["a", None, "b", "b", "c", "a"], age=60)
QUICK = {"models": "cox", "trials": 0, "folds": 3, "jobs": 1, "data.time_unit": "years"}


def run(out="out", **overrides):
    cohort_table().to_csv("cohort.csv", index=False)
    return st.run_study("cohort.csv", out, **QUICK | overrides)


@pytest.mark.parametrize("name", MODELS)
def test_python_the_command_and_mlflow_give_the_same_numbers(name, cli):
    pipeline = make_pipeline(name).set_params(random_state=0)
    pipeline.set_params(**pipeline.shortcuts()).fit(*simulate(120))
    save_pipeline(pipeline, name, "model")
    expected = np.column_stack((pipeline.predict(NEW), pipeline.predict_survival(NEW, [1, 2])))
    np.testing.assert_array_equal(st.load_model("model").predict_survival(NEW, [1, 2]), expected[:, 1:])

    NEW.to_csv("new.csv", index=False)
    assert cli("predict", "model", "new.csv", "--times", "1,2", "--out", "predicted.csv")[0] == 0
    save_mlflow_model(SavedModel.load(Path("model")), Path("served"))
    served = mlflow.pyfunc.load_model("served").predict(NEW.astype({"stage": "category"}))
    for table in (pd.read_csv("predicted.csv"), served):
        np.testing.assert_allclose(table[["risk", "survival_1", "survival_2"]], expected, atol=1e-6)
    assert not [path for path in Path("served").rglob("*") if path.suffix in (".py", ".pkl")]


def test_cells_mean_in_python_and_on_a_server_what_they_meant_in_the_training_file():
    clean = cohort_table().assign(marker=lambda table: table["marker"].clip(upper=1.5))
    typed = clean.assign(
        age=clean["age"].fillna(999),
        site=clean["site"].fillna("[Not Available]"),
        marker=clean["marker"].astype(str).replace("1.5", ">1.5"),
    )
    typed.to_csv("typed.csv", index=False)
    result = st.run_study("typed.csv", "out", **QUICK | {"data.missing": "999", "tracking.enabled": False})
    expected = st.make_model("cox").fit(clean.iloc[:, 3:], simulate(150)[1]).predict(clean)
    save_mlflow_model(SavedModel.load(result.folder), Path("served"))
    np.testing.assert_allclose(mlflow.pyfunc.load_model("served").predict(typed)["risk"], expected, atol=1e-9)
    np.testing.assert_allclose(st.load_model("out").predict(typed[::-1]), expected[::-1], atol=1e-9)


def test_a_registered_model_is_served_traced_and_reproduced(cli, monkeypatch):
    run(register_as="risk")
    result = run(register_as="risk")
    client, runs = logged_runs()
    (version,) = client.search_model_versions("name = 'risk'")
    assert version.run_id == runs["cohort"].info.run_id
    assert version.tags["survtrack.data_hash"] == result.manifest.cohort.hash

    monkeypatch.setenv("MLFLOW_TRACKING_URI", local_uri())
    records = json.loads(NEW.assign(age=[None, 50, 60, 70, None, 41]).to_json(orient="records", double_precision=15))
    expected = st.load_model("out").predict_survival(pd.DataFrame(records), [1, 2])
    with mlflow_service("models", "serve", "-m", "models:/risk/1", "--env-manager", "local") as url:
        answer = post(url, {"dataframe_records": records, "params": {"times": [12, 24], "time_unit": "months"}})
        np.testing.assert_allclose(answer[["survival_12", "survival_24"]], expected)
        assert answer["id"].tolist() == NEW["id"].tolist()
        for key in ("dataframe_records", "inputs"):
            alone = post(url, {key: records[:1], "params": {"times": [1.0]}})
            assert alone["survival_1"].item() == pytest.approx(expected[0, 0])
        odd = [records[1] | {"age": 20_000}, dict.fromkeys(records[1]), records[1] | {"stage": "IV"}, records[1]]
        answer = post(url, {"dataframe_records": odd, "params": {"times": [1.0]}})
        assert answer["survival_1"].isna().tolist() == (answer["problem"] != "").tolist() == [True, True, True, False]
        allowed = post(url, {"dataframe_records": odd[:1], "params": {"times": [1.0], "allow_shift": True}})
        assert allowed["survival_1"].notna().all()
        for body, cause in [
            ({"dataframe_records": odd[:1] * 3}, b"'age' is shifted"),
            ({"dataframe_records": [{"age": 1}]}, b"lacks column marker"),
            ({"dataframe_records": records, "params": {"times": [99]}}, b"past the training follow-up"),
        ]:
            with pytest.raises(urllib.error.HTTPError, match="400") as refusal:
                post(url, body)
            assert cause in refusal.value.read()

    code, output, _ = cli("reproduce", "models:/risk/latest")
    assert (code, output.partition(":")[0]) == (0, "The scores match")
    assert "cannot be read" in cli("reproduce", "models:/risk/9")[2]


def test_reproduce_notices_other_scores_and_other_data(cli):
    run(tracking={"enabled": False})
    scores = pd.read_csv("out/scores.csv")
    scores.loc[scores["model"] == "cox", "value"] *= 1.01
    scores.to_csv("out/scores.csv", index=False)
    code, output, _ = cli("reproduce", "out")
    assert code == 1
    assert "cox: 0.0099" in output
    cohort_table(seed=1).to_csv("cohort.csv", index=False)
    assert "is not the data that the study ran on" in cli("reproduce", "out")[2]


def test_a_server_gets_patient_data_only_when_asked_and_may_be_down(caplog):
    def files(client, run_id, folder=None):
        found = client.list_artifacts(run_id, folder)
        return {f for a in found for f in (files(client, run_id, a.path) if a.is_dir else [Path(a.path).name])}

    port = free_port()
    study = {"models": "gcnet", "folds": 2, "register_as": "risk", "tracking.uri": f"http://me:secret@127.0.0.1:{port}"}
    with pytest.raises(st.NotRegisteredError, match="MLflow could not be written") as failure:
        run(**study)
    assert failure.value.result.chosen == "gcnet"
    Path("out/my cohort.csv").write_text("id\n1\n")
    assert "MLflow could not be written" in caplog.text

    with mlflow_service("server", "--backend-store-uri", "sqlite:///server.db", port=port) as url:
        with pytest.raises(st.NotRegisteredError, match="upload_patient_data=true"):
            run(**study)
        client, runs = logged_runs(url)
        assert (runs["cohort"].info.status, runs["gcnet"].info.status) == ("FAILED", "FINISHED")
        sent = files(client, runs["cohort"].info.run_id)
        assert "report.html" in sent
        assert not [name for name in sent if name.endswith((".parquet", ".npz", "my cohort.csv"))]
        assert not client.search_registered_models()
        assert not client.search_logged_models(["1"])

        run(**study | {"tracking.upload_patient_data": True})
        assert "predictions.parquet" in files(client, runs["cohort"].info.run_id)
        assert [model.name for model in client.search_logged_models(["1"])] == ["gcnet"]
        assert len(client.search_model_versions("name = 'risk'")) == 1

        # Saved without a subject's row, auto needs no such leave.
        default = study | {"models": "auto", "choose": "auto", "name": "shared", "register_as": "shared"}
        st.run_study("cohort.csv", "shared", trials=0, jobs=1, **default)
        (version,) = client.search_model_versions("name = 'shared'")
        assert version.tags["survtrack.model"] == "auto"
        assert not [name for name in files(client, version.run_id) if name.endswith(".parquet")]
    assert "secret" not in caplog.text
    assert not [path for path in Path().rglob("*") if path.is_file() and b"me:secret" in path.read_bytes()]


def test_a_baseline_that_was_not_listed_is_registered_only_when_chosen(cli):
    table = cohort_table()
    table.assign(age=60 + 10 * table["marker"]).to_csv("cohort.csv", index=False)
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(table), 20)), table["id"]).add_prefix("gene")
    noise.to_csv("noise.csv")
    study = ["cohort.csv", "--omics", "noise.csv", "--features", "age,omics", "--models", "lasso", "folds=2"]
    command = ["run", *study, "trials=0", "jobs=1", "--register-as", "risk", "--out", "out"]
    code, output, errors = cli(*command)
    assert (code, "cox has the best" in output, "not among the models" in errors) == (1, True, True)
    assert not logged_runs()[0].search_registered_models()
    assert cli(*command, "--choose", "lasso")[0] == 0
    (version,) = logged_runs()[0].search_model_versions()
    assert version.tags["survtrack.model"] == "lasso"


def test_a_model_without_covariates_is_registered_only_when_chosen(cli):
    cohort_table()[["id", "time", "event"]].assign(flat=1.0).to_csv("flat.csv", index=False)
    command = ["run", "flat.csv", "--models", "ridge", "--folds", 2, "--register-as", "risk", "--out", "out"]
    code, output, errors = cli(*command)
    assert (code, "km has the best" in output, "--choose" in errors) == (1, True, True)
    assert not logged_runs()[0].search_registered_models()
    code, output, _ = cli(*command, "--choose", "ridge")
    assert (code, "ridge was saved in its place" in output) == (0, True)
    (version,) = logged_runs()[0].search_model_versions()
    assert version.tags["survtrack.model"] == st.load_results("out").chosen == "ridge"
    assert "Did you mean 'ridge'" in cli(*command, "--choose", "rigde")[2]


def test_the_registry_may_be_another_store(monkeypatch):
    registry = f"sqlite:///{Path('registry.db').resolve()}"
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", registry)
    run(register_as="risk")
    assert [model.name for model in logged_runs(registry)[0].search_registered_models()] == ["risk"]
    assert not logged_runs()[0].search_registered_models()


def test_a_logged_model_has_a_signature_a_made_up_example_and_no_path_of_this_machine():
    result = run(tracking={"enabled": False})
    Path("uv.lock").touch()
    Path("pyproject.toml").touch()
    save_mlflow_model(SavedModel.load(result.folder), Path("served"))
    model = mlflow.pyfunc.load_model("served")
    signature = model.metadata.signature
    assert set(signature.inputs.input_names()) == {"id", "marker", "age", "stage", "site"}
    example = model.input_example
    answer = model.predict(example)
    assert answer.columns.tolist() == signature.outputs.input_names()
    assert answer["problem"].tolist() == [""]
    assert cohort_table().merge(example[["marker", "age"]].astype(float)).empty
    assert not Path("served/uv.lock").exists()
    lines = Path("served/requirements.txt").read_text().split()
    (wheel,) = (line for line in lines if "==" not in line)
    with zipfile.ZipFile(Path("served", wheel)) as packed:
        assert packed.read("survtrack/tracking/serving.py") == Path(serving.__file__).read_bytes()
        assert {"survtrack/conf/studies/quickstart.yaml", "survtrack/report/templates/page.html"} <= {
            *packed.namelist()
        }


def test_a_logged_model_pins_the_library_that_reads_its_trees(monkeypatch):
    import xgboost

    save_pipeline(make_pipeline("xgb_aft").fit(*simulate(120)), "xgb_aft", "model")
    save_mlflow_model(SavedModel.load(Path("model")), Path("served"))
    assert f"xgboost=={xgboost.__version__}" in Path("served/requirements.txt").read_text()
    monkeypatch.setattr(xgboost, "__version__", "3.0.5")
    with pytest.raises(st.InputError, match="misreads saved trees"):
        st.load_model("model").predict(NEW)
