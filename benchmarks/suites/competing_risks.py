"""Competing risks beside comprisk, cmprsk, fastcmprsk and riskRegression: two causes, untied times.

Everyone starts from the raw table. Our Fine-Gray fit always includes its errors and a model of the other cause.
"""

from functools import partial

import numpy as np
import pandas as pd

import survtrack as st
from benchmarks.harness import Row, run_python, run_r, timed
from survtrack.metrics.auc import auc_at
from survtrack.metrics.brier import brier_at
from survtrack.metrics.curves import Curves
from survtrack.metrics.estimates import MeanScore, ScoredRows
from survtrack.metrics.predictions import Predictions, Timeline
from survtrack.metrics.truth import Truth

TREES, NEW_ROWS = 20, 4_000
TIMES = np.arange(1, 11) / 5
_R_TIMES = f"c{tuple(TIMES.tolist())}"
# fastCrr's errors come from this many refits, its default.
_RESAMPLES = 100


def rows():
    """The last size of each was not tuned on."""
    for n, p in ((5_000, 20), (12_000, 8)):
        yield _forest(n, p)
    for n, p, target in ((8_000, 10, 1), (200_000, 10, 2), (60_000, 25, 2)):
        yield _fine_gray(n, p, target)
    for n, p in ((8_000, 10), (3_000, 5)):
        yield from _fine_gray_errors(n, p)
    for n, p in ((10_000, 10), (25_000, 6)):
        yield _cause_specific_cox(n, p)
    for n in (10_000, 30_000):
        yield _paired_scores(n)


def cohort(n, p, seed=0):
    """Columns, their outcome, and both as one table in which status is 0 for censored, or else the cause."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p))
    first = 0.3 * np.exp(0.7 * x[:, 0] + 0.5 * x[:, 1] * (x[:, 2] > 0))
    second = 0.3 * np.exp(0.6 * x[:, 3] - 0.3 * x[:, 0])
    latent = np.column_stack((rng.uniform(0, 5, n), rng.exponential(1 / first), rng.exponential(1 / second)))
    X = pd.DataFrame(x).add_prefix("x")
    table = X.assign(time=latent.min(axis=1), status=latent.argmin(axis=1))
    return X, st.Outcome.competing_risks(table["time"], table["status"]), table


def _in_comprisk(code, table, **tables):
    prelude = "exits, event = d.pop('time').to_numpy(), d.pop('status').to_numpy(); x = d.to_numpy().copy('C')"
    return run_python("comprisk", f"{prelude}\n{code}", d=table, **tables)


def _forest(n, p):
    (X, y, table), (new_X, new_y, _) = cohort(n, p), cohort(NEW_ROWS, p, 1)
    seconds, forest = timed(partial(st.make_model("rsf", n_estimators=TREES, random_state=0).fit, X, y))
    code = f"""
forest = comprisk.CompetingRiskForest({TREES}, n_jobs=1, random_state=0, device="cpu")
seconds, _ = timed(lambda: forest.fit(x, exits, event))
value = dict(seconds=seconds, risks=forest.predict_cif(new.to_numpy(), {TIMES.tolist()})[:, 0].tolist())"""
    peer = _in_comprisk(code, table, new=new_X)
    check = ""
    if peer:
        ours, theirs = (_mean_brier(new_y, risks) for risks in (forest.predict_incidence(new_X, TIMES), peer["risks"]))
        check = f"held-out Brier score {ours:.4f} against {theirs:.4f}" + ": **worse**" * (ours > theirs)
    work = f"Competing-risks forest, {TREES} trees"
    return Row(work, f"{n:,} x {p}", "comprisk", peer and peer["seconds"], seconds, 20, check)


def _mean_brier(y, risks):
    scores = st.score(y, 1 - np.array(risks), TIMES, horizon=TIMES[-1])
    return scores.set_index("metric").loc["ibs", "value"].item()


def _fine_gray(n, p, target):
    X, y, table = cohort(n, p)
    seconds, model = timed(partial(st.make_model("fine_gray").fit, X, y))
    code = """
seconds, fit = timed(lambda: comprisk.FineGrayRegression().fit(x, time=exits, event=event))
value = dict(seconds=seconds, coef=fit.coef_.tolist())"""
    peer = _in_comprisk(code, table)
    check = f"coefficients within {np.abs(model.coef_ - peer['coef']).max():.0e}" if peer else ""
    return Row("Fine-Gray fit", f"{n:,} x {p}", "comprisk", peer and peer["seconds"], seconds, target, check)


def _fine_gray_errors(n, p):
    X, y, table = cohort(n, p)
    seconds, model = timed(partial(st.make_model("fine_gray").fit, X, y))
    bootstrap = f"""x <- as.matrix(d[, 1:{p}]); timed(function() sqrt(diag(fastCrr(Crisk(d$time, d$status) ~ x,
        variance = TRUE, var.control = varianceControl(B = {_RESAMPLES}, seed = 1))$var)))"""
    peers = {"fastCrr's bootstrap": run_r("fastcmprsk", bootstrap, d=table)}
    # crr takes a minute at 8,000 rows.
    if n <= 3_000:
        sandwich = f"timed(function() sqrt(diag(crr(d$time, d$status, d[, 1:{p}])$var)))"
        peers["cmprsk::crr"] = run_r("cmprsk", sandwich, d=table)
    for name, peer in peers.items():
        check = (
            f"errors within a share of {np.abs(model.standard_errors_ / peer['value'] - 1).max():.0e}" if peer else ""
        )
        yield Row("Fine-Gray with standard errors", f"{n:,} x {p}", name, peer and peer["seconds"], seconds, 20, check)


def _cause_specific_cox(n, p):
    X, y, table = cohort(n, p)
    seconds, risks = timed(lambda: st.make_model("cox").fit(X, y).predict_incidence(X, TIMES))
    code = f"""library(prodlim); timed(function() predictRisk(
        CSC(Hist(time, status) ~ {" + ".join(X)}, d), d, times = {_R_TIMES}, cause = 1)[1:1000, ])"""
    peer = run_r("riskRegression", code, d=table)
    check = f"risks within {np.abs(risks[:1000] - peer['value']).max():.0e}" if peer else ""
    work = "Cause-specific Cox, fit and risks at 10 times"
    return Row(work, f"{n:,} x {p}", "riskRegression", peer and peer["seconds"], seconds, 10, check)


def _paired_scores(n):
    X, y, table = cohort(n, 5)
    full, small = (st.make_model("cox").fit(own, y).predict_incidence(own, TIMES) for own in (X, X[["x0"]]))
    seconds, ours = timed(partial(_differences, y, full, small))
    code = f"""library(prodlim); library(survival); risks <- list(small = as.matrix(small), full = as.matrix(full))
        timed(function() {{
          s <- Score(risks, Hist(time, status) ~ 1, d, times = {_R_TIMES}, cause = 1, null.model = FALSE)
          b <- s$Brier$contrasts; a <- s$AUC$contrasts; cbind(c(b$delta.Brier, a$delta.AUC), c(b$se, a$se))
        }})"""
    peer = run_r("riskRegression", code, d=table, full=pd.DataFrame(full), small=pd.DataFrame(small))
    check = ""
    if peer:
        apart = np.abs(ours - peer["value"]).max(axis=0)
        check = f"differences within {apart[0]:.0e}, and their errors within {apart[1]:.0e}"
    work = "Brier and AUC with paired errors, 2 models, 10 times"
    return Row(work, f"{n:,}", "riskRegression::Score", peer and peer["seconds"], seconds, 10, check)


def _differences(y, *risks):
    """Those scores alone, by the route that `st.score` takes: each difference and its standard error."""
    everyone = np.arange(len(y))
    truth = Truth(y, Timeline(TIMES[-1], TIMES, TIMES))
    predicted = [Predictions(own[:, -1], Curves(TIMES, 1 - own), TIMES[:0], own[:, :0]) for own in risks]
    found = []
    for metric in [metric_at(time) for metric_at in (brier_at, auc_at) for time in TIMES]:
        first, second = (MeanScore.of(metric, [ScoredRows(truth, everyone, own)], everyone) for own in predicted)
        difference = first - second
        found.append((difference.estimate.mean, np.linalg.norm(difference.influence)))
    return np.array(found)
