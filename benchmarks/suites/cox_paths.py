"""Penalised Cox paths with ten-fold cross-validation, beside glmnet and scikit-survival."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.util import Surv

import survtrack as st
from benchmarks.harness import Row, run_r, timed
from survtrack.core.splits import k_fold

L1_RATIOS = {"lasso": 1.0, "elastic_net": 0.5, "ridge": 0.0}


def expression(n, p, rng, programmes=10):
    """Standardised genes that share a few programmes, and an outcome, in whole days, that depends on ten genes."""
    x = rng.normal(size=(n, programmes)) @ rng.normal(0, 0.2, (programmes, p)) + rng.normal(size=(n, p))
    x = np.clip((x - x.mean(axis=0)) / x.std(axis=0), -3.5, 3.5)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    times, ends = rng.exponential(500 * np.exp(-0.3 * x[:, :10].sum(axis=1))), rng.uniform(0, 3000, n)
    return x, st.Outcome.right_censored(np.ceil(np.minimum(times, ends)), times <= ends)


def outcome_table(y):
    return pd.DataFrame({"time": y.left, "event": y.event * 1})


def rows():
    rng = np.random.default_rng(2027)
    for n, p in ((150, 2_345), (150, 19_465), (320, 900)):
        x, y = expression(n, p, rng)
        for name in L1_RATIOS:
            yield from _path(name, x, y)


def _path(name, x, y):
    """Both sides fit every fold over the same 100 penalties. By default, ours stops once the curve has turned."""
    whole = st.make_model(name, patience=None, smallest_penalty_share=0.01, random_state=0)
    seconds, model = timed(partial(whole.fit, x, y))
    penalties, deviance = model.curve_["penalty"], model.curve_["deviance"]
    splits = k_fold(y, None, 10, 0)
    fold = sum((split.fold + 1) * split.is_test for split in splits)
    work, size = f"`{name}` path, 10-fold CV", f"{len(y)} x {x.shape[1]:,}"
    code = f"""m <- as.matrix(x); y <- survival::Surv(d$time, d$event)
        timed(function() suppressWarnings(cv.glmnet(m, y, family = "cox", alpha = {L1_RATIOS[name]},
            lambda = grid$penalty, foldid = d$fold, standardize = FALSE)$lambda.min))"""
    tables = {
        "x": pd.DataFrame(x),
        "d": outcome_table(y).assign(fold=fold),
        "grid": pd.DataFrame({"penalty": penalties}),
    }
    peer = run_r("glmnet", code, **tables)
    check = f"{len(penalties)} penalties"
    if peer:
        check += f"; chosen {penalties[deviance.argmin()]:.3g} against {peer['value']:.3g}"
    yield Row(work, size, "glmnet", peer and peer["seconds"], seconds, 30 if name == "ridge" else 4, check)
    if name != "ridge":
        peer_seconds, theirs = timed(partial(_coxnet, x, y, L1_RATIOS[name], penalties, splits), warm_up=False)
        gap = np.abs(theirs.coef_[:, deviance.argmin()] - model.coef_).max()
        yield Row(work, size, "scikit-survival", peer_seconds, seconds, 4, f"coefficients within {gap:.0e}")


def _coxnet(x, y, l1_ratio, penalties, splits):
    """The eleven paths alone: scoring the folds would take it longer."""
    outcome = Surv.from_arrays(y.event, y.left)
    with warnings.catch_warnings(action="ignore"):
        for rows in [*(split.train for split in splits), slice(None)]:
            model = CoxnetSurvivalAnalysis(l1_ratio=l1_ratio, alphas=penalties).fit(x[rows], outcome[rows])
    return model
