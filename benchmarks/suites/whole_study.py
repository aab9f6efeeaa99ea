"""A whole study with its report, from a cold start, beside mlsurv. SURVTRACK_PEER_PYTHON names a Python that has it."""

import os
import resource
import subprocess
import sys
import tempfile

from benchmarks.harness import Row, peer_python

FOLDS = 5

_PEER = """
import sys, mlsurv, pandas as pd
from sksurv import datasets, util
X, y = getattr(datasets, sys.argv[1])()
learner = mlsurv.SurvivalLearner(pd.get_dummies(X, drop_first=True, dtype=float), util.Surv.from_arrays(*zip(*y)))
learner.setup(cv_folds=5, random_state=0, n_jobs=1)
learner.run(["coxph", "rsf", "xgbaft"], n_trials=20, verbose=False)
learner.generate_report("report.html")
"""


def process_seconds(*command):
    """Processor seconds of a command, its start-up and its children included."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("MLFLOW_TRACKING")}
    one_thread = environment | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, cwd=folder, env=one_thread, check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def rows():
    python = peer_python("mlsurv")
    ours = [sys.executable, "-m", "survtrack", "run", "--models=cox,rsf,xgb_aft", "--jobs=1"]
    process_seconds(*ours, "veterans", "trials=0")  # Compiles the kernels.
    for cohort, loader in (("gbsg2", "load_gbsg2"), ("veterans", "load_veterans_lung_cancer")):
        seconds = process_seconds(*ours, cohort, f"folds={FOLDS}", "trials=20", "inner_folds=5")
        peer = python and process_seconds(python, "-c", _PEER, loader)
        check = f"a split each: ours ran {FOLDS} and a refit in {seconds:.0f} s, the peer one"
        yield Row("Whole study: Cox, forest, XGBoost AFT", cohort, "mlsurv", peer, seconds / FOLDS, 10, check)
