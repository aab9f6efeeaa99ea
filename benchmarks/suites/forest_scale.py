"""A million rows, every time distinct: our time, and the whole process's peak memory. No peer is run."""

import time

import numpy as np

import survtrack as st
from benchmarks.forest_cohorts import cohort
from benchmarks.harness import Row
from benchmarks.memory import in_new_process, megabytes

ROWS, COLUMNS, TREES = 1_000_000, 20, 100


def rows():
    seconds, check = in_new_process(_fit_and_predict)
    yield Row("Forest fit and prediction", f"{ROWS:,} x {COLUMNS}", None, None, seconds, None, check)


def _fit_and_predict():
    forest = st.make_model("rsf", n_estimators=TREES, random_state=0)
    forest.fit(*cohort(50, 5, 0)).predict_survival(cohort(5, 5, 0)[0], [0.1])
    X, y = cohort(ROWS, COLUMNS, 0, step=None)
    began = time.process_time()
    forest.fit(X, y)
    fitting = time.process_time() - began
    X, y = cohort(ROWS, COLUMNS, 1, step=None)
    began = time.process_time()
    risk, _ = forest.predict(X), forest.predict_survival(X, np.linspace(0.1, 1.5, 10))
    predicting = time.process_time() - began
    return fitting + predicting, (
        f"fit {fitting:.0f} s; risks and 10-point curves for as many new rows {predicting:.0f} s; "
        f"held-out C {st.concordance(y, risk):.3f}; peak {megabytes() / 1024:.1f} GB in all (target: under 4)"
    )
