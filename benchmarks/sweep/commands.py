"""What the sweep runs from a shell: the command line, `mlflow run`, `dvc repro` and the model server."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import yaml

from benchmarks.sweep.cohorts import write_files
from benchmarks.sweep.measuring import command_cost
from benchmarks.sweep.serving import served_costs

ROOT = Path(__file__).parents[2]
STUDY = {"models": ["cox", "rsf"], "trials": 0, "jobs": 1}


def costs(shape):
    """One study, the same through each interface, and then each use of its results."""
    with tempfile.TemporaryDirectory() as name:
        folder, cohort = Path(name), shape.cohort()
        (folder / "data").mkdir()
        data = write_files(cohort, folder / "data")
        study = _write_project(folder, data)
        commands = {
            "inspect": data,
            "run": [study, "--out", "out", "--register-as", "swept"],
            "report": ["out"],
            "predict": ["out", *data, "--times", "365,730", "--out", "predicted.csv"],
            "validate": ["out", *data, "--out", "validated"],
            "explain": ["out", "--model", "rsf"],
            "explain --subject": [cohort.ids[0], "out", "--model", "rsf"],
            "reproduce": ["out"],
        }
        found = {f"`{key}`": command_cost(folder, "survtrack", *key.split(), *rest) for key, rest in commands.items()}
        by_mlflow = ["run", ".", "--env-manager", "local", "-P", f"study={study}", "-P", "out=by-mlflow"]
        found["`mlflow run`"] = command_cost(folder, "mlflow", *by_mlflow)
        found["`dvc repro`"] = command_cost(folder, "dvc", "repro", "pipelines/dvc.yaml")
        return found | served_costs(folder, cohort.features)


def _write_project(folder, data):
    """The project's own MLproject and DVC stages, on this cohort."""
    for made in ("pipelines", "src/survtrack"):
        (folder / made).mkdir(parents=True)
    for file in ("MLproject", "pipelines/dvc.yaml", "pipelines/from_caller.py", "pipelines/python_env.yaml"):
        shutil.copy(ROOT / file, folder / file)
    splits = {"folds": 3, "holdout": None, "repeats": 1, "seed": 0, "taus": [365, 730], "horizon": 730}
    study = STUDY | splits | {"data": dict(zip(("table", "omics"), data[::2], strict=False))}
    (folder / "pipelines/params.yaml").write_text(yaml.safe_dump(study))
    subprocess.run(["dvc", "init", "--no-scm", "--quiet"], cwd=folder, check=True)
    subprocess.run(["dvc", "config", "core.check_update", "false"], cwd=folder, check=True)
    return "pipelines/params.yaml"
