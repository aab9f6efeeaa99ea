"""From a new repository to a served model, at a small size. .ci/project does the same from a wheel."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from mlflow import MlflowClient

from survtrack.study.grid.cohorts import load_cohorts
from tests.helpers import cohort_table
from tests.services import mlflow_service, post

EXAMPLE = Path(__file__).with_name("example_project")


def test_own_models_are_compared_on_three_cohorts_registered_served_and_gated(cli, monkeypatch):
    Path("data").mkdir()
    for seed, name in enumerate("abc"):
        cohort_table(120, seed=seed).to_csv(f"data/{name}.csv", index=False)
    assert cli("init", "data/a.csv")[0] == 0
    shutil.copytree(EXAMPLE, ".", dirs_exist_ok=True)
    trusted = "my_models,sksurv,sklearn.tree._tree.Tree"

    with mlflow_service("server", "--backend-store-uri", "sqlite:///server.db") as server:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
        subprocess.run(["dvc", "repro"], check=True)
        result = load_cohorts(Path("results"))
        assert set(result.ranks_by("ibs").index) == {"km", "auto", "net", "boosting"}
        assert {"width", "max_depth"} <= {name.rpartition("__")[2] for name in result.studies["a"].tuned["parameter"]}
        versions = MlflowClient(server, server).search_model_versions()
        assert {each.name: each.tags["survtrack.model"] for each in versions} == {
            f"risk-{name}": result.winner for name in "abc"
        }

        monkeypatch.setenv("SURVTRACK_TRUST", trusted)
        cohort_table(5, seed=9).dropna().to_csv("new.csv", index=False)
        predict = ["predict", "results/cohorts/b", "new.csv", "--times", "1", "--out", "expected.csv"]
        subprocess.run(["survtrack", *predict], check=True)
        # The server must find the user's code in the model.
        Path("my_models").rename("hidden")
        with mlflow_service("models", "serve", "-m", "models:/risk-b/1", "--env-manager", "local") as url:
            records = pd.read_csv("new.csv").to_dict("records")
            served = post(url, {"dataframe_records": records, "params": {"times": [1]}})
        np.testing.assert_allclose(served["survival_1"], pd.read_csv("expected.csv")["survival_1"], atol=1e-5)
        Path("hidden").rename("my_models")

    source = Path("my_models/net.py")
    source.write_text(source.read_text().replace("descending=True", "descending=False"))
    alone = ["--models", "net", "register_as=null", "tracking.enabled=false", "jobs=1"]
    subprocess.run(["survtrack", "run", "params.yaml", *alone, "--out", "harmed"], check=True)
    code, output, _ = cli("compare", "results", "harmed", "--fail-if-worse")
    assert (code, "Worse: net" in output, "net: its source" in output) == (1, True, True)
    code, output, _ = cli("compare", "harmed", "results", "--fail-if-worse")
    assert (code, "Better: net" in output) == (0, True)
