"""What a rerun needs to know: the code, the commit, the files and the settings."""

import functools
import importlib.metadata
import platform
from pathlib import Path
from typing import Any

from survtrack.core.cache import fingerprint
from survtrack.core.output.git import git_output
from survtrack.core.output.writing import file_hash
from survtrack.core.source import PACKAGE, source_hash
from survtrack.study.design.config import StudyConfig
from survtrack.study.design.loading import relative_to

_COMPUTING_LIBRARIES = (
    "numpy", "scipy", "pandas", "numba", "scikit-learn", "torch", "torch-geometric", "pytorch-lightning", "optuna",
    "xgboost", "xgboost-cpu",
)  # fmt: skip
_OTHER_LIBRARIES = ("survtrack", "scikit-survival", "mlflow", "shap")
# No task runs any of these, and what they write is written afresh by every run.
_PRESENTING_LAYERS = {"cli", "workflows", "analyses", "tracking", "report", "explain"}

# Read as the code is loaded, since files that are edited later do not change what this process runs.
TASK_SOURCE = source_hash(
    path for path in PACKAGE.rglob("*.py") if path.relative_to(PACKAGE).parts[0] not in _PRESENTING_LAYERS
)


def code_hash() -> str:
    """Of all the code that computes a task: survtrack's own, and its libraries."""
    return fingerprint(TASK_SOURCE, _installed(_COMPUTING_LIBRARIES))


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | _installed(_OTHER_LIBRARIES) | _installed(_COMPUTING_LIBRARIES)


def git_commit() -> str | None:
    """The working directory's commit, with `-dirty` if tracked files differ from it."""
    return git_output("describe", "--always", "--dirty", "--abbrev=40", "--exclude=*")


def file_hashes(config: StudyConfig) -> dict[str, str]:
    sources = config.data.files
    return {key: file_hash(source) for key, source in sources.items() if source and Path(source).is_file()}


def recorded_config(config: StudyConfig) -> dict[str, Any]:
    """Paths are made absolute. Tracking is left out, since its URI may hold a password."""
    values = config.model_dump(mode="json", exclude={"tracking", "jobs", "scheduler", "register_as"})
    return relative_to(Path.cwd(), values)


@functools.cache
def _installed(names: tuple[str, ...]) -> dict[str, str]:
    return {name: found.version for name in names for found in importlib.metadata.distributions(name=name)}
