import json
import subprocess
from pathlib import Path

import pytest
from mlflow import MlflowClient

from tests.helpers import cohort_table
from tests.services import local_uri


@pytest.fixture(autouse=True)
def git_identity(monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")


def shell(*command):
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_new_project_keeps_patients_out_of_git_and_tracks_a_temporary_experiment(cli):
    cohort_table().to_csv("my cohort.csv", index=False)
    Path(".gitignore").write_text("notes.txt")
    assert cli("init", "my cohort.csv", "--time-unit", "years", "models=cox", "trials=0", "folds=2")[0] == 0
    shell("git", "add", ".")
    shell("git", "commit", "-m", "Start")
    assert "my cohort" not in shell("git", "ls-files")
    assert Path(".gitignore").read_text().startswith("notes.txt\n")

    shell("dvc", "exp", "run", "--temp", "--name", "three", "-S", "folds=3")
    client = MlflowClient(local_uri())
    (run,) = client.search_runs(["1"], "tags.`survtrack.role` = 'study'")
    assert (run.data.tags["dvc.experiment"], run.data.params["splits"]) == ("three", "3")
    assert "report.html" in {artifact.path for artifact in client.list_artifacts(run.info.run_id)}
    assert Path("optuna.journal").exists()
    plots = json.loads(shell("dvc", "plots", "diff", "three", "three", "--json"))
    assert {Path(name).parent.name for name in plots["data"]} == {"by_model", "by_time"}


def test_init_changes_nothing_unless_it_can_finish(cli):
    cohort_table().to_csv("cohort.csv", index=False)
    assert cli("init", "cohort.csv", "--time", "nothing", "--event", "event")[0] == 2
    Path("dvc.yaml").write_text("mine")
    assert "already has dvc.yaml" in cli("init", "cohort.csv")[2]
    Path("dvc.yaml").unlink()
    assert [path.name for path in Path().iterdir()] == ["cohort.csv"]
    shell("git", "init")
    shell("git", "add", "cohort.csv")
    assert "git rm --cached" in cli("init", "cohort.csv")[2]
    shell("git", "rm", "--cached", "cohort.csv")
    assert cli("init", "cohort.csv")[0] == 0
