"""Make the working directory a project that git, DVC and MLflow track."""

import platform
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from survtrack.core.errors import InputError, listed
from survtrack.core.output.git import add_rules, as_rule, git_output
from survtrack.core.output.writing import write_whole, yaml_text
from survtrack.study.design.config import StudyConfig
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from survtrack.tracking.packaging import own_wheel, pinned_libraries
from survtrack.workflows.project.data_files import DATA, DataFiles

# DVC reads this name by default. `study.yaml` is that of a results folder's record.
STUDY_FILE = "params.yaml"
_TEMPLATES = Path(__file__).with_name("templates")
_WORKFLOW = ".github/workflows/survtrack.yml"
_OWN_MODELS = "my_models"
_REQUIREMENTS = "requirements-study.txt"
_COPIED = {"dvc.yaml": "pipeline.yaml", "MLproject": "MLproject.yaml", _WORKFLOW: "workflow.yaml"}
_FIRST_MODELS = ["cox", "auto"]
# Written out even at their defaults, since `dvc exp run -S` changes only keys that are there.
_ALWAYS_WRITTEN = {"name", "models", "folds", "repeats", "trials", "seed", "jobs"}
_IGNORED = (
    "/data", "/results", "/runs/", "/mlflow.db*", "/mlruns/", "/mlartifacts/", "/optuna.journal*", "/dvc_plots/",
    "/predictions.csv", "/.venv/", "__pycache__/",
)  # fmt: skip


def create_project(table: str, overrides: Mapping[str, Any]) -> list[str]:
    """Returns notes for the user. Every check comes before the first write, and no file of theirs is replaced."""
    if not shutil.which("git"):
        raise InputError("A project needs git. Install it, and run the command again.")
    name = Path.cwd().name or "study"
    config = load_config({"name": name, "data": {"table": table}, "models": _FIRST_MODELS}, overrides)
    data = DataFiles()
    wheel = own_wheel()
    files: dict[str, str | bytes] = {
        STUDY_FILE: _study_text(config, data),
        **{place: (_TEMPLATES / template).read_text("utf-8") for place, template in _COPIED.items()},
        "python_env.yaml": yaml_text({"python": platform.python_version(), "dependencies": [f"-r {_REQUIREMENTS}"]}),
        _REQUIREMENTS: "".join(f"{line}\n" for line in (wheel.path, *pinned_libraries())),
        wheel.path: wheel.content,
    }
    _refuse_existing(files)
    data.check()
    notes = list(make_plan(config).notes)
    _start_repository()
    add_rules(Path(".gitignore"), [*_IGNORED, *(as_rule(path.as_posix()) for path in data.originals)])
    add_rules(Path(".dvcignore"), ["__pycache__"])
    data.gather()
    if not Path(_OWN_MODELS).exists():
        files[f"{_OWN_MODELS}/__init__.py"] = (
            '"""Your own models. DVC runs the study again when this folder changes."""\n'
        )
    for place, content in files.items():
        write_whole(Path(place), content)
    _dvc("add", str(DATA))
    notes += [f"Copied {source.name} to {place}, which the study reads." for source, place in data.places.items()]
    return [*notes, f"Wrote {listed([*files, 'data.dvc', '.gitignore'], 20)}."]


def _study_text(config: StudyConfig, data: DataFiles) -> str:
    if config.cohorts or config.simulation:
        raise InputError(f"A project starts from one table. Add other cohorts to {STUDY_FILE} afterwards.")
    if config.tracking.uri:
        raise InputError("A tracking URI may hold a password, so it stays out of git. Set MLFLOW_TRACKING_URI instead.")
    values = config.model_dump(mode="json", include=_ALWAYS_WRITTEN)
    values |= config.model_dump(mode="json", exclude_defaults=True)
    values = {"name": config.name, "data": None} | values | {"data": data.relocated(config.data)}
    return "# The study. DVC reads its keys as parameters.\n" + yaml_text(values)


def _refuse_existing(files: Mapping[str, str | bytes]) -> None:
    """A file that is just as it would be written is from an earlier, interrupted try."""
    taken = []
    for name, content in files.items():
        path = Path(name)
        wanted = content.encode() if isinstance(content, str) else content
        if path.exists() and not (path.is_file() and path.read_bytes() == wanted):
            taken.append(name)
    # The pipeline's stages delete their outputs before they run.
    taken += [name for name in ("results", "metrics", f"{_OWN_MODELS}.py") if Path(name).exists()]
    if taken:
        raise InputError(
            f"This folder already has {listed(taken)}, which a project needs. Move them, or start in a new folder."
        )


def _start_repository() -> None:
    if git_output("rev-parse", "--show-toplevel") is None:
        git_output("init")
    if not Path(".dvc").is_dir():
        is_within = bool(git_output("rev-parse", "--show-prefix"))
        _dvc("init", *(["--subdir"] if is_within else []))
        write_whole(Path(".dvc/config"), "[core]\n    analytics = false\n    check_update = false\n")


def _dvc(*arguments: str) -> None:
    command = [sys.executable, "-m", "dvc", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)
    if done.returncode:
        raise InputError(f"`dvc {arguments[0]}` failed: {done.stderr.strip()} Mend that, and run the command again.")
