"""The size of a saved `auto`, beside release 0.1.0. The two columns of seconds hold megabytes here."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import survtrack as st
from benchmarks import ONE_THREAD
from benchmarks.forest_cohorts import cohort, with_outcome
from benchmarks.harness import Row
from benchmarks.release import RELEASE, released_source

# The last size was not tuned on.
SIZES = ((20_000, 14), (200_000, 14), (50_000, 30))
NEW_ROWS = 20_000
TIMES = np.linspace(0.05, 1.5, 15)

# Each side runs this. Only the place of the archive's module differs.
_FIT = """
import importlib, json, sys
import numpy as np, pandas as pd, survtrack as st
table, new = pd.read_parquet("cohort.parquet"), pd.read_parquet("new.parquet")
y = st.Outcome.right_censored(table.pop("time"), table.pop("event"))
model = st.make_model("auto", random_state=0).fit(table, y)
np.save("curves.npy", model.predict_survival(new, json.loads(sys.argv[2])))
print(len(importlib.import_module(sys.argv[1]).to_bytes(model)))
"""


def rows():
    with tempfile.TemporaryDirectory() as folder:
        yield from _size_rows(released_source(folder))


def _size_rows(release):
    for n, p in SIZES:
        new_X, new_y = cohort(NEW_ROWS, p, 1, step=None)
        with tempfile.TemporaryDirectory() as folder:
            with_outcome(*cohort(n, p, 0, step=None)).to_parquet(Path(folder, "cohort.parquet"))
            new_X.to_parquet(Path(folder, "new.parquet"))
            then, old = _saved(release, "survtrack.core.storage", folder, new_y)
            now, new = _saved(Path(st.__file__).parents[1], "survtrack.storage.archive", folder, new_y)
        check = ", ".join(f"{name} {new[name]:.4f} against {old[name]:.4f}" for name in ("c_index", "ibs"))
        yield Row("A saved `auto`, in MB", f"{n:,} x {p}", RELEASE, then, now, 10, f"held-out {check}")


def _saved(source, archive_module, folder, new_y):
    """Megabytes, and the scores of the model's curves."""
    command = [sys.executable, "-c", _FIT, archive_module, json.dumps(TIMES.tolist())]
    environment = os.environ | ONE_THREAD | {"PYTHONPATH": str(source)}
    size = subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE).stdout
    scores = st.score(new_y, np.load(Path(folder, "curves.npy")), TIMES)
    return int(size) / 1e6, scores[scores["time"].isna()].set_index("metric")["value"]
