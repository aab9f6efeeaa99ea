"""SHAP and SurvSHAP(t) of a 200-tree forest, beside the usual ways of explaining scikit-survival's.

SURVTRACK_PEER_PYTHON may list Python programs, separated as in PATH. The first that has survshap is used.
"""

import json
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import shap
from sksurv.ensemble import RandomSurvivalForest
from sksurv.util import Surv

import survtrack as st
from benchmarks.forest_cohorts import cohort, with_outcome
from benchmarks.harness import Row, peer_python, timed
from survtrack.explain.shapley import shap_values

TREES, TIMES, _ROWS_TIMED = 200, np.linspace(0.1, 1.5, 15), 3
# The second size was not tuned on.
SIZES = ((387, 40), (800, 12))

_SURVSHAP = f"""
import json, time, pandas as pd
from sksurv.ensemble import RandomSurvivalForest
from sksurv.util import Surv
from survshap import PredictSurvSHAP, SurvivalModelExplainer
X = pd.read_csv("cohort.csv")
y = Surv.from_arrays(X.pop("event") == 1, X.pop("time"))
forest = RandomSurvivalForest({TREES}, min_samples_leaf=10, random_state=0).fit(X, y)
explainer = SurvivalModelExplainer(forest, X[:100], y[:100])
seconds = {{}}
for method in ("sampling", "treeshap"):
    began = time.process_time()
    try:
        PredictSurvSHAP(calculation_method=method, B=5).fit(explainer, X[-1:], pd.Series({TIMES.tolist()}).to_numpy())
        seconds[method] = (time.process_time() - began) * (5 if method == "sampling" else 1)
    except Exception as error:
        seconds[method] = type(error).__name__
json.dump(seconds, open("seconds.json", "w"))
"""


def rows():
    for n, p in SIZES:
        X, y = cohort(n, p, 0)
        forest = st.make_model("rsf", n_estimators=TREES, random_state=0).fit(X, y)
        shap_values(forest, X[:1], X)
        yield _risk(forest, X, y)
        yield from _curves(forest, X, y)


def _risk(forest, X, y):
    seconds, ours = timed(partial(shap_values, forest, X, X[:100]), warm_up=False)
    theirs = RandomSurvivalForest(TREES, min_samples_leaf=10, random_state=0)
    theirs.fit(X.to_numpy(), Surv.from_arrays(y.event, y.left))
    # The same explainer on our forest warms it up, and checks our values.
    sampled = shap.PermutationExplainer(forest.predict, X[:100], seed=0)(X[-_ROWS_TIMED:], silent=True).values
    began = time.process_time()
    shap.PermutationExplainer(theirs.predict, X[:100].to_numpy())(X[-_ROWS_TIMED:].to_numpy(), silent=True)
    peer = (time.process_time() - began) * len(X) / _ROWS_TIMED
    gap = np.abs(ours.values[-_ROWS_TIMED:] - sampled).max() / np.abs(sampled).max()
    check = f"within {gap:.1%} of its values for our forest; peer scaled up from {_ROWS_TIMED} rows"
    return Row("Forest SHAP", _size(X), "shap's permutation explainer", peer, seconds, 1000, check)


def _curves(forest, X, y):
    seconds, ours = timed(partial(shap_values, forest, X, X[:100], TIMES), warm_up=False)
    gap = np.abs(ours.prediction - forest.predict_survival(X, TIMES)).max()
    for method, each in (_survshap(with_outcome(X, y)) or {"sampling": None}).items():
        if isinstance(each, str):
            print(f"<!-- survshap's {method} method failed with {each}. -->")
            continue
        scaled = "one row and 5 of its 25 orders" if method == "sampling" else "one row, at every time"
        check = f"add up to the curve within {gap:.0e}; peer scaled up from {scaled}"
        work = f"SurvSHAP(t) at {len(TIMES)} times"
        yield Row(work, _size(X), f"survshap, {method}", each and each * len(X), seconds, 1000, check)


def _size(X):
    return f"{len(X):,} x {X.shape[1]}"


def _survshap(table):
    """Seconds for one row by each method, or None if no Python has survshap."""
    if not (python := peer_python("survshap")):
        return None
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "cohort.csv"), index=False)
        subprocess.run([python, "-W", "ignore", "-c", _SURVSHAP], cwd=folder, check=True, capture_output=True)
        return json.loads(Path(folder, "seconds.json").read_text())
