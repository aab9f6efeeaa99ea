"""The command of an MLproject. `mlflow run` starts it in the project's folder, but paths are the caller's."""

import contextlib
import os
import sys
from pathlib import Path

import psutil

from survtrack.cli.main import main


def run_as_caller(command: str, target: str, *others: str) -> int:
    """A study file that the caller's folder lacks is the project's own."""
    project = Path.cwd()
    os.chdir(_callers_folder() or project)
    if not Path(target).exists() and (project / target).exists():
        target = str(project / target)
    sys.argv[1:] = [command, target, *others]
    return main()


def _callers_folder() -> str | None:
    """MLflow passes it on in no way. Its process is the nearest above the shells that were given this command."""
    if "MLFLOW_RUN_ID" in os.environ:
        with contextlib.suppress(psutil.Error):
            for process in psutil.Process().parents():
                if "from_caller" not in " ".join(process.cmdline()):
                    return process.cwd()
    return None


if __name__ == "__main__":
    sys.exit(run_as_caller(*sys.argv[1:]))
