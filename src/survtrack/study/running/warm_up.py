"""Compiles the forest's kernels on another core, the first time that a study needs them.

`auto` compiles for about as long for its forest as for its other members, and comes to the forest last. By then it
finds the machine code in the cache. Nothing depends on this: whatever is not there is compiled as ever.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from survtrack.compose.catalog import make_model
from survtrack.core.kernels import machine_code_folder
from survtrack.core.outcome import Outcome
from survtrack.core.source import PACKAGE
from survtrack.study.design.plan import Plan

_ROWS = 100


@contextmanager
def compiling_aside(plan: Plan) -> Iterator[None]:
    has_auto = any(candidate.name.rpartition("+")[2] == "auto" for candidate in plan.candidates)
    has_spare_core = plan.config.jobs != 1 and not plan.config.scheduler and joblib.cpu_count() > 1
    mark = _mark() if has_auto and has_spare_core else None
    if mark is None or mark.exists():
        yield
        return
    # -P keeps the user's working directory off the import path.
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as helper:
        try:
            yield
        finally:
            helper.kill()


def _mark() -> Path | None:
    """A file that says that the work is done. It lies with the forest's machine code, and is outdated with it."""
    folder = machine_code_folder(str(PACKAGE / "models" / "forest" / "forests.py"))
    return folder and folder / "compiled"


def _end_with_study() -> None:
    """The pipe closes when the study's process ends, however it does."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _compile_forest() -> None:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(_ROWS, 2)), columns=["a", "b"])
    y = Outcome.right_censored(rng.exponential(size=_ROWS), rng.random(_ROWS) < 0.7)
    make_model("rsf").fit(table, y).predict_survival(table, [0.5])
    if mark := _mark():
        mark.parent.mkdir(exist_ok=True)
        mark.touch()


if __name__ == "__main__":
    threading.Thread(target=_end_with_study, daemon=True).start()
    _compile_forest()
