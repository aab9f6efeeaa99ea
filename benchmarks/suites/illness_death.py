"""The illness-death fits: on Paq1000 beside SmoothHazard, if SURVTRACK_TEST_DATA is set, and on simulated cohorts."""

import os
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import survtrack as st
from benchmarks.harness import Row, run_r, timed
from tests.illness_helpers import simulate_illness, true_illness_risk

SIZES = {"weibull": (5_000, 50_000), "cox": (5_000, 50_000), "auto": (5_000,)}
NOISE_COLUMNS = 7
TIMES = [4, 8, 12]
_SMOOTH_HAZARD = """
used <- system.time(fit <- idm(
  formula01 = Hist(time = list(l, r), event = dementia) ~ certif + gender,
  formula02 = Hist(time = t, event = death, entry = e) ~ certif + gender,
  formula12 = ~ certif + gender, data = d, method = "Weib"
))
list(seconds = used[["user.self"]] + used[["sys.self"]], fit = fit$loglik[2])
"""


def rows():
    if "SURVTRACK_TEST_DATA" in os.environ:
        yield paquid_row(os.environ["SURVTRACK_TEST_DATA"])
    for name, sizes in SIZES.items():
        for n in sizes:
            yield simulated_row(name, n)


def paquid_row(folder):
    """The two fits that SmoothHazard's idm makes: with covariates, and without."""
    table = pd.read_csv(Path(folder, "competing", "paq1000", "clinical.csv"))
    y = st.Outcome.illness_death(table.l, table.r.where(table.dementia == 1), table.t, table.death, table.e)
    X = table[["certif", "gender"]]
    seconds, models = timed(lambda: [st.make_model("weibull", covariates=used).fit(X, y) for used in (True, False)])
    found = " and ".join(f"{model.in_effect().log_likelihood_:.3f}" for model in models)
    check = f"log-likelihoods {found}"
    if peer := run_r("SmoothHazard", _SMOOTH_HAZARD, d=table):
        check += f"; the peer's first is {peer['fit']:.3f}"
    return Row(
        "Illness-death, Weibull, two fits", "Paq1000", "SmoothHazard", peer and peer["seconds"], seconds, 20, check
    )


def simulated_row(name, n):
    X, y = simulate_illness(n, seed=n, entry=True)
    noise = np.random.default_rng(0).normal(size=(n, NOISE_COLUMNS))
    X = X.join(pd.DataFrame(noise).add_prefix("noise"))
    model = st.make_model(name, random_state=0)
    model.fit(X[:200], y[:200])
    seconds, _ = timed(partial(model.fit, X, y), warm_up=False)
    error = np.abs(model.predict_incidence(X[:2000], TIMES) - true_illness_risk(X[:2000], TIMES)).mean()
    check = f"{100 * error:.1f} points from the true risk"
    return Row(f"Illness-death, `{name}`", f"{n:,} x {X.shape[1]}", None, None, seconds, None, check)
