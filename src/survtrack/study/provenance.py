"""What a rerun needs to know: versions, the commit, the files and the settings."""

import importlib.metadata
import platform
import subprocess
from pathlib import Path
from typing import Any

from survtrack.core.files import file_hash
from survtrack.data.config import FILE_KEYS
from survtrack.study.config import StudyConfig
from survtrack.study.loading import relative_to

_LIBRARIES = (
    "survtrack", "numpy", "scipy", "pandas", "numba", "scikit-learn", "scikit-survival", "torch",
    "torch-geometric", "pytorch-lightning", "optuna", "mlflow", "shap", "xgboost", "xgboost-cpu",
)  # fmt: skip


def versions() -> dict[str, str]:
    """XGBoost comes under one of two names."""
    found = {name: each.version for name in _LIBRARIES for each in importlib.metadata.distributions(name=name)}
    return {"python": platform.python_version()} | found


def git_commit() -> str | None:
    """The working directory's commit, with `-dirty` if tracked files differ from it."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def file_hashes(config: StudyConfig) -> dict[str, str]:
    sources = {key: getattr(config.data, key) for key in FILE_KEYS}
    return {key: file_hash(source) for key, source in sources.items() if source and Path(source).is_file()}


def recorded_config(config: StudyConfig) -> dict[str, Any]:
    """Paths are made absolute. Tracking is left out, since its URI may hold a password."""
    values = config.model_dump(mode="json", exclude={"tracking", "jobs", "scheduler", "register_as"})
    return relative_to(Path.cwd(), values)
