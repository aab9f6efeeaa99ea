import json
import shutil
import subprocess
import sys
from pathlib import Path

from tests.helpers import ROOT


def shell(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True, stdin=subprocess.DEVNULL).stdout


def dvc(*arguments):
    return shell(sys.executable, "-m", "dvc", *arguments)


def test_a_models_settings_rerun_evaluation_but_not_the_pseudo_values(cli, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    for name in (
        "pipelines/dvc.yaml",
        "pipelines/params.yaml",
        "data.dvc",
        ".dvc/config",
        ".dvc/.gitignore",
        ".gitignore",
    ):
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, name)
    for layer in ("stats", "core"):
        Path("src/survtrack", layer).mkdir(parents=True)
        Path("src/survtrack", layer, "__init__.py").touch()
    params = Path("pipelines/params.yaml")
    params.write_text(params.read_text().replace("cox, gtsurvival]", "cox]") + "tracking:\n  enabled: false\n")
    shell("git", "init", "-q")
    shell("git", "config", "user.name", "test")
    shell("git", "config", "user.email", "test@example.invalid")
    cli("data")
    dvc("commit", "data.dvc")
    dvc("repro", "pipelines/dvc.yaml")
    shell("git", "add", ".")
    shell("git", "commit", "-qm", "Baseline")

    output = dvc("exp", "run", "pipelines/dvc.yaml", "-S", "pipelines/params.yaml:settings.cox.params.alpha=300")
    assert "pseudo_values' didn't change" in output
    assert "Running stage 'pipelines/dvc.yaml:evaluate'" in output
    moved = json.loads(dvc("metrics", "diff", "--json"))["pipelines/metrics.json"]
    assert {name.partition(".")[0] for name in moved} == {"cox"}

    dvc("remote", "add", "--default", "team", str(tmp_path_factory.mktemp("remote")))
    dvc("push")
    pushed = {
        path: path.read_bytes() for folder in ("data", "pipelines/pseudo_values") for path in Path(folder).iterdir()
    }
    for folder in ("data", "pipelines/pseudo_values", ".dvc/cache"):
        shutil.rmtree(folder)
    dvc("pull")
    assert {path: path.read_bytes() for path in pushed} == pushed
