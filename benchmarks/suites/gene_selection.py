"""Univariate Cox and Boruta, beside survival and Boruta for R."""

from functools import partial

import numpy as np
import pandas as pd

import survtrack as st
from benchmarks.harness import Row, run_r, timed
from benchmarks.suites.cox_paths import expression, outcome_table
from survtrack.models.cox.univariate import univariate_cox


def rows():
    rng = np.random.default_rng(2027)
    for n, p in ((150, 19_465), (900, 3_000)):
        yield _univariate(*expression(n, p, rng))
    for n, p in ((150, 2_345), (260, 300)):
        yield _boruta(*expression(n, p, rng))


def _univariate(x, y):
    seconds, fits = timed(partial(univariate_cox, x, y, np.ones(len(y))))
    code = """m <- as.matrix(x); y <- Surv(d$time, d$event); control <- coxph.control()
        timed(function() vapply(seq_len(ncol(m)), function(j) coxph.fit(m[, j, drop = FALSE], y, NULL, NULL, NULL,
            control, NULL, "efron", NULL, resid = FALSE)$coefficients, 0))"""
    peer = run_r("survival", code, x=pd.DataFrame(x), d=outcome_table(y))
    check = f"within {np.abs(fits.coef - peer['value']).max():.0e}" if peer else ""
    size = f"{len(y)} x {x.shape[1]:,}"
    return Row("Univariate Cox", size, "a loop of coxph.fit", peer and peer["seconds"], seconds, 50, check)


def _boruta(x, y):
    """The first round: 500 trees on every gene and its copy, with scaled permutation importance."""
    model = st.make_model("boruta+km", boruta__max_rounds=1, boruta__min_samples_leaf=3)
    seconds, _ = timed(partial(model.fit, x, y))
    code = """y <- survival::Surv(d$time, d$event)
        timed(function() ncol(getImpRfZ(cbind(x, setNames(lapply(x, sample), paste0("copy", names(x)))), y,
            num.threads = 1) |> t()))"""
    peer = run_r("Boruta", code, x=pd.DataFrame(x), d=outcome_table(y))
    size, check = f"{len(y)} x {x.shape[1]:,}", "500 trees, leaves of 3; the peer's forest alone"
    return Row("Boruta, a round", size, "Boruta with ranger", peer and peer["seconds"], seconds, 100, check)
