"""The forest beside randomForestSRC, ranger and scikit-survival: 200 trees, leaves of about 15 bootstrap draws.

Everyone starts from the raw table, and peers skip their out-of-bag error unless importance needs it.
"""

from functools import partial

import numpy as np
from sksurv.ensemble import RandomSurvivalForest
from sksurv.util import Surv

import survtrack as st
from benchmarks.forest_cohorts import cohort, with_outcome
from benchmarks.harness import Row, run_r, timed
from benchmarks.memory import R_PEAK_ADDED, in_new_process, peak_added
from survtrack.core.training import TrainingSet

TREES, NEW_ROWS = 200, 1_000
# Rows, columns, and the trees that a peer grows. The last size was not tuned on.
SIZES = ((387, 40, 200), (150, 2_345, 200), (21_430, 14, 8), (10_000, 50, 8), (2_500, 300, 10))
# On more rows ranger's log-rank rule takes seconds a tree, far behind the other peers, and is left out.
_MOST_ROWS_FOR_RANGERS_LOG_RANK = 3_000

_RFSRC = """rfsrc(Surv(time, event) ~ ., d, ntree = trees, nodesize = 15, seed = -1,
    importance = if (ranked) "permute" else "none", perf.type = if (ranked) NULL else "none")"""
_RANGER = """ranger(x = d[, seq_len(ncol(d) - 2)], y = survival::Surv(d$time, d$event), num.trees = trees, seed = 1,
    min.bucket = 15, min.node.size = 30, num.threads = 1, verbose = FALSE, oob.error = ranked,
    importance = if (ranked) "permutation" else "none", splitrule = "{}")"""
_RANGER_RISK = "rowSums(predict(f, new, num.threads = 1)$chf)"


def rows():
    for n, p, trees in SIZES:
        yield from _beside_peers(n, p, trees)


def _forest(trees=TREES):
    return st.make_model("rsf", n_estimators=trees, min_samples_leaf=10, random_state=0)


def _beside_peers(n, p, trees):
    (X, y), (new_X, new_y), size = cohort(n, p, 0), cohort(NEW_ROWS, p, 1), f"{n:,} x {p:,}"
    in_r = partial(_in_r, table=with_outcome(X, y), new=new_X, trees=trees)
    peers = {
        "randomForestSRC": in_r("randomForestSRC", _RFSRC, "predict(f, new)$predicted", True),
        "ranger maxstat": in_r("ranger", _RANGER.format("maxstat"), _RANGER_RISK, False),
        "scikit-survival": in_new_process(_scikit_survival, n, p, trees),
    }
    if n <= _MOST_ROWS_FOR_RANGERS_LOG_RANK:
        peers["ranger"] = in_r("ranger", _RANGER.format("logrank"), _RANGER_RISK, True)
    fit, forest = timed(partial(_forest().fit, X, y))
    data, times = TrainingSet(forest.prepare(X), y, np.ones(n)), np.unique(y.right[y.event])
    engine, importance = timed(partial(_forest().fit_prepared, data))[0], timed(partial(forest.oob_importance, data))[0]
    curves, preparing = (
        timed(partial(forest.predict_survival, new_X, times))[0],
        timed(partial(forest.prepare, new_X))[0],
    )
    # A forest of ten trees varies by 0.01 in C from seed to seed.
    own_c = np.mean([_forest(trees).set_params(random_state=seed).fit(X, y).score(new_X, new_y) for seed in range(5)])
    memory = in_new_process(_own_memory, n, p)
    scaled = f"; C and the peer's memory at {trees} trees, and its time scaled up from them" * (trees < TREES)
    for name, peer in peers.items():
        check = peer and (
            f"{peer['fit'] / engine:.0f}x on prepared columns; held-out C {own_c:.3f} against "
            f"{st.concordance(new_y, peer['risk']):.3f}; {memory:.0f} MB added against {peer['memory']:.0f}{scaled}"
        )
        yield Row("Forest fit", size, name, peer and peer["fit"], fit, 10 if "maxstat" in name else 50, check or "")
    for work, key, seconds, prepared, target in (
        ("Forest fit with permutation importance", "ranked", fit + importance, engine + importance, 50),
        (f"Forest curves for {NEW_ROWS:,} new rows", "curves", curves, curves - preparing, 2),
    ):
        theirs = {name: peer[key] for name, peer in peers.items() if peer and key in peer}
        fastest = min(theirs, key=theirs.get, default="ranger")
        check = theirs and f"{theirs[fastest] / prepared:.1f}x on prepared columns; the fastest of {len(theirs)} peers"
        yield Row(work, size, fastest, theirs.get(fastest), seconds, target, check or "")


def _in_r(package, fit, predict, with_importance, table, new, trees):
    ranked = f"ranked = sapply(c(1, {trees}), function(k) timed(function() grow(k, TRUE))$seconds),"
    code = f"""{R_PEAK_ADDED}
        options(rf.cores = 1, mc.cores = 1)
        grow <- function(trees, ranked = FALSE) {fit}
        curves <- function(f) {{ force(f); timed(function() {predict}) }}
        invisible(grow(1)); one <- timed(function() grow(1))
        some <- peak_added(function() timed(function() grow({trees})))
        predicted <- curves(some$value$value)
        list(memory = some$added, risk = predicted$value, fit = c(one$seconds, some$value$seconds),
             {ranked * with_importance} curves = c(curves(one$value)$seconds, predicted$seconds))"""
    found = run_r(package, code, d=table, new=new)
    return found and found | {key: _scaled(*found[key], trees) for key in ("fit", "ranked", "curves") if key in found}


def _scaled(one, some, trees):
    """The time for all the trees, from those for one and for some, so that fixed costs count once."""
    return some + max(some - one, 0) / (trees - 1) * (TREES - trees)


def _scikit_survival(n, p, trees):
    (X, y), (new_X, _) = cohort(n, p, 0), cohort(NEW_ROWS, p, 1)

    def measured(count):
        forest = RandomSurvivalForest(count, min_samples_leaf=10, random_state=0)
        memory, (fit, _) = peak_added(lambda: timed(partial(forest.fit, X, Surv.from_arrays(y.event, y.left)), False))
        curves, _ = timed(partial(forest.predict_survival_function, new_X, return_array=True), False)
        return {"fit": fit, "curves": curves, "memory": memory, "risk": forest.predict(new_X)}

    some, one = measured(trees), measured(1)
    return some | {key: _scaled(one[key], some[key], trees) for key in ("fit", "curves")}


def _own_memory(n, p):
    _forest().fit(*cohort(50, 5, 0))
    return peak_added(partial(_forest().fit, *cohort(n, p, 0)))[0]
