"""DeepSurv, DeepHit, MTLR and Royston-Parmar against pycox and flexsurv, on the same folds.

    PYCOX_PYTHON=ENV/bin/python FLEXSURV_RSCRIPT=ENV/bin/Rscript python -m benchmarks.baselines [COHORT ...]

Each peer has an environment of its own. Both sides get the same prepared columns, and no search. Differences are
ours less the peer's, over all held-out subjects, with 95% intervals. Times are processor seconds a fold, on one thread.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sksurv.datasets import load_flchain, load_gbsg2, load_whas500
from threadpoolctl import threadpool_limits

import survtrack as st
from benchmarks import ONE_THREAD
from benchmarks.harness import markdown
from survtrack.core.splits import k_fold
from survtrack.core.times.horizons import default_horizon
from survtrack.prepare.preparer import Preparer

FOLDS = 5
_FLEXSURV = """
suppressMessages(library(flexsurv))
folder <- commandArgs(TRUE)[1]
times <- scan(file.path(folder, "times.txt"), quiet = TRUE)
for (fold in seq_len(as.integer(commandArgs(TRUE)[2])) - 1) {
  rows <- read.csv(file.path(folder, paste0("fold", fold, ".csv")))
  terms <- reformulate(grep("^x", names(rows), value = TRUE), quote(Surv(time, cause)))
  seconds <- system.time(fit <- try(flexsurvspline(terms, data = rows[rows$is_test == 0, ], k = 2), TRUE))[[1]]
  if (inherits(fit, "try-error")) next
  x <- as.matrix(rows[rows$is_test == 1, grep("^x", names(rows))])
  hazard <- exp(basis(fit$knots, log(times)) %*% fit$res[1:4, 1])
  survival <- exp(-outer(exp(drop(x %*% fit$res[-(1:4), 1])), drop(hazard)))
  write(c(seconds, t(survival)), file.path(folder, paste0("royston_parmar", fold, ".txt")), 1)
}
"""


def _bundled(loader):
    X, data = loader()
    event, times = (data[name] for name in data.dtype.names)
    # The cause of death gives the outcome away, and flexsurv refuses a time of 0.
    return X.drop(columns="chapter", errors="ignore"), st.Outcome.right_censored(np.maximum(times, 0.5), event)


def _simulated(has_causes):
    """Hazards that no linear model fits."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2000, 8))).add_prefix("x")
    hazards = np.exp(np.column_stack((0.6 * X["x0"] ** 2 + 0.7 * X["x1"] * X["x2"] - 1.5, np.abs(X["x3"]) - 2)))
    latent = np.column_stack((rng.uniform(0, 6, len(X)), rng.exponential(1 / hazards)[:, : 1 + has_causes]))
    make = st.Outcome.competing_risks if has_causes else st.Outcome.right_censored
    return X, make(latent.min(axis=1), latent.argmin(axis=1))


COHORTS = {
    "gbsg2": lambda: _bundled(load_gbsg2),
    "whas500": lambda: _bundled(load_whas500),
    "flchain": lambda: _bundled(load_flchain),
    "nonlinear": lambda: _simulated(False),
    "competing": lambda: _simulated(True),
}


def _write_folds(folder, X, y, splits, times):
    np.savetxt(folder / "times.txt", times)
    cause = y.event + (0 if y.competing is None else 2 * y.had_competing)
    for split in splits:
        values = Preparer().fit(X.iloc[split.train]).transform(X).values
        table = pd.DataFrame(values).add_prefix("x").assign(time=y.left, cause=cause * 1, is_test=split.is_test * 1)
        table.to_csv(folder / f"fold{split.fold}.csv", index=False)


def _run_peers(folder, models):
    environment = os.environ | ONE_THREAD
    script = Path(__file__).with_name("pycox_peer.py")
    networks = [model for model in models if model != "royston_parmar"]
    if networks:
        command = [os.environ["PYCOX_PYTHON"], script, folder, str(FOLDS), *networks]
        subprocess.run(command, check=True, env=environment, cwd=folder)
    if "royston_parmar" in models:
        (folder / "peer.R").write_text(_FLEXSURV)
        command = [os.environ["FLEXSURV_RSCRIPT"], folder / "peer.R", folder, str(FOLDS)]
        subprocess.run(command, check=True, env=environment)


def _ours(name, params, X, y, splits, times):
    spared = np.empty((len(y), len(times)))
    seconds = 0.0
    for split in splits:
        model = st.make_model(name, random_state=split.fold, **params)
        data = model.training_set(X.iloc[split.train], y[split.train])
        began = time.process_time()
        model.fit_prepared(data)
        seconds += time.process_time() - began
        spared[split.test] = 1 - model.predict_incidence(X.iloc[split.test], times)
    return spared, seconds / len(splits)


def _theirs(folder, name, splits, times):
    spared = np.empty((len(splits[0].is_test), len(times)))
    seconds = 0.0
    for split in splits:
        values = np.loadtxt(folder / f"{name}{split.fold}.txt")
        seconds += values[0]
        spared[split.test] = np.minimum.accumulate(values[1:].reshape(-1, len(times)).clip(0, 1), axis=1)
    return spared, seconds / len(splits)


def rows(cohort):
    X, y = COHORTS[cohort]()
    splits = k_fold(y, None, FOLDS, seed=0)
    times = np.linspace(0, default_horizon(y), 41)[1:]
    models = ["deephit"] if y.causes else ["deepsurv", "deephit", "mtlr", "royston_parmar"]
    with tempfile.TemporaryDirectory() as scratch:
        _write_folds(Path(scratch), X, y, splits, times)
        _run_peers(Path(scratch), models)
        for name in models:
            if len(list(Path(scratch).glob(f"{name}*.txt"))) < FOLDS:
                yield [cohort, name, "The peer fails to fit", *[""] * 6]
                continue
            theirs, peer_seconds = _theirs(Path(scratch), name, splits, times)
            peer = st.score(y, theirs, times).drop_duplicates("metric").set_index("metric")["value"]
            for params in [{}] if name == "royston_parmar" else [{}, {"n_networks": 5}]:
                ours, seconds = _ours(name, params, X, y, splits, times)
                gaps = st.score(y, ours, times, against=theirs).drop_duplicates("metric").set_index("metric")
                scores = [
                    f"{peer[metric]:.3f} | {gap.value:+.3f} ({gap.low:+.3f} to {gap.high:+.3f})"
                    for metric, gap in gaps.loc[["c_index", "ibs"]].iterrows()
                ]
                label = f"{name}, five networks" if params else name
                yield [
                    cohort,
                    label,
                    *scores,
                    f"{peer_seconds:.3g}",
                    f"{seconds:.3g}",
                    f"{peer_seconds / seconds:.1f}x",
                ]


if __name__ == "__main__":
    header = ["Cohort", "Model", "Peer's C", "Difference", "Peer's IBS", "Difference", "Peer, s", "Ours, s", "Ratio"]
    print(markdown(header, []))
    with threadpool_limits(1):
        # The first fit loads the libraries.
        st.make_model("mtlr", n_networks=1).fit(*COHORTS["whas500"]())
        for cohort in sys.argv[1:] or COHORTS:
            for row in rows(cohort):
                print(f"| {' | '.join(row)} |", flush=True)
