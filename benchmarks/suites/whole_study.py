"""A whole study with its report, from a cold start, beside mlsurv. SURVTRACK_PEER_PYTHON names a Python that has it."""

import sys

from benchmarks.harness import Row, peer_python, process_seconds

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


def rows():
    python = peer_python("mlsurv")
    ours = [sys.executable, "-m", "survtrack", "run", "--models=cox,rsf,xgb_aft", "--jobs=1"]
    process_seconds(*ours, "veterans", "trials=0")  # Compiles the kernels.
    for cohort, loader in (("gbsg2", "load_gbsg2"), ("veterans", "load_veterans_lung_cancer")):
        seconds = process_seconds(*ours, cohort, f"folds={FOLDS}", "trials=20", "inner_folds=5")
        peer = python and process_seconds(python, "-c", _PEER, loader)
        check = f"a split each: ours ran {FOLDS} and a refit in {seconds:.0f} s, the peer one"
        yield Row("Whole study: Cox, forest, XGBoost AFT", cohort, "mlsurv", peer, seconds / FOLDS, 10, check)
