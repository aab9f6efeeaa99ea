"""A whole self-trained deep forest beside one forest of scikit-survival, and the ranking SVM beside its own."""

import warnings
from functools import partial

import numpy as np
from sksurv.ensemble import RandomSurvivalForest
from sksurv.svm import FastSurvivalSVM
from sksurv.util import Surv

import survtrack as st
from benchmarks.harness import Row, timed
from survtrack.core.splits import k_fold

_PEER_TREES = 40


def programme(n, p, rng):
    """One gene in twenty follows a hidden programme that sets the hazard. Times are whole days."""
    activity, x = rng.normal(size=n), rng.normal(size=(n, p))
    x[:, : max(p // 20, 3)] += 0.5 * activity[:, None]
    times, ends = rng.exponential(2000 * np.exp(-activity)), rng.uniform(0, 4000, n)
    return x, st.Outcome.right_censored(np.ceil(np.minimum(times, ends)), times <= ends)


def rows():
    rng = np.random.default_rng(2027)
    for n, p in ((613, 20_502), (900, 3_000)):
        yield _whole_fit(*programme(n, p, rng), *programme(300, p, rng))
    for n, p in ((686, 9), (150, 2_345), (5_000, 40)):
        yield _svm(*programme(n, p, rng))


def _whole_fit(x, y, new_x, new_y):
    """Half the outcomes are hidden from `dfsc`. The peer has all, and the settings of one of the cascade's forests."""
    model, half = st.make_model("dfsc", random_state=0), len(y) // 2
    model.fit(x[:60, :50], y[:60], unlabeled=x[60:90, :50])
    seconds, _ = timed(partial(model.fit, x[:half], y[:half], unlabeled=x[half:]), warm_up=False)
    peer = RandomSurvivalForest(_PEER_TREES, min_samples_leaf=model.min_samples_leaf, random_state=0)
    peer_seconds, _ = timed(partial(peer.fit, x, Surv.from_arrays(y.event, y.left)), warm_up=False)
    check = (
        f"{len(model.model_.levels_)} levels, student {'kept' if model.kept_student_ else 'tried and dropped'}, "
        f"C {model.score(new_x, new_y):.2f}; peer scaled from {_PEER_TREES} trees"
    )
    name = f"scikit-survival, one forest of {model.n_estimators} trees"
    scaled = peer_seconds * model.n_estimators / _PEER_TREES
    return Row("`dfsc`, the whole fit", f"{len(y)} x {x.shape[1]:,}", name, scaled, seconds, 1, check)


def _svm(x, y):
    """Curves need held-out scores, so both sides fit five folds and then all rows."""
    alpha = 100 / (len(y) ** 2 * x.shape[1] ** 0.5)
    seconds, ours = timed(partial(st.make_model("svm", alpha=alpha, random_state=0).fit, x, y))
    values, outcome = ours.prepare(x).bounded(), Surv.from_arrays(y.event, y.left)
    parts = [*(split.train for split in k_fold(y, None, 5, 0)), slice(None)]
    with warnings.catch_warnings(action="ignore"):
        peer_seconds, fits = timed(lambda: [FastSurvivalSVM(alpha).fit(values[rows], outcome[rows]) for rows in parts])
    check = f"risks correlate {np.corrcoef(ours.predict(x), fits[-1].predict(values))[0, 1]:.4f}"
    return Row(
        "`svm`, 5 folds and the fit", f"{len(y):,} x {x.shape[1]:,}", "scikit-survival", peer_seconds, seconds, 2, check
    )
