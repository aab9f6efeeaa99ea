"""The NPMLE, pseudo-values and concordance, beside icenReg and survival."""

from functools import partial

import numpy as np
import pandas as pd

import survtrack as st
from benchmarks.harness import Row, run_r, timed

TAUS = [1, 3, 5]
_REFITS_TIMED = 40


def visits(n, rng):
    """Exponential times seen at ten visits."""
    times = rng.exponential(1 / 0.3, n)
    gaps = np.column_stack((np.zeros(n), rng.uniform(0, 2, n), rng.uniform(0, 1, (n, 9)), np.full(n, np.inf)))
    seen = gaps.cumsum(axis=1)
    after = (seen < times[:, None]).sum(axis=1)
    return st.Outcome.interval(seen[np.arange(n), after - 1], seen[np.arange(n), after])


def current_status(n, rng):
    """Weibull times seen at one visit."""
    seen = rng.uniform(0, 8, n)
    happened = 4 * rng.weibull(2, n) <= seen
    return st.Outcome.interval(np.where(happened, 0, seen), np.where(happened, seen, np.inf))


def right_censored(n, rng):
    times, ends = rng.exponential(4, n), rng.uniform(0, 10, n)
    return st.Outcome.right_censored(np.minimum(times, ends), times <= ends)


def rows():
    rng = np.random.default_rng(2027)
    for shape, n in ((visits, 744), (visits, 50_000), (current_status, 3_000)):
        yield _npmle(shape(n, rng), f"{n:,}, {shape.__name__.replace('_', ' ')}")
    for shape, n in ((visits, 744), (visits, 5_000), (current_status, 2_000)):
        yield _interval_pseudo(shape(n, rng), f"{n:,}, {shape.__name__.replace('_', ' ')}")
    for n in (21_430, 200_000, 1_000_000):
        yield _right_pseudo(right_censored(n, rng))
    for n in (100_000, 7_000):
        yield from _concordance(right_censored(n, rng), rng.normal(size=n))


def _bounds(y):
    return pd.DataFrame({"left": y.left, "right": y.right})


def _npmle(y, size):
    seconds, fit = timed(partial(st.npmle, y))
    peer = run_r("icenReg", "m <- as.matrix(d); timed(function() ic_np(m, B = c(0, 1))$llk)", d=_bounds(y))
    check = f"log-likelihood {fit.log_likelihood - peer['value']:+.0e}" if peer else ""
    return Row("NPMLE", size, "icenReg", peer and peer["seconds"], seconds, 6, check)


def _interval_pseudo(y, size):
    seconds, _ = timed(partial(st.pseudo_rmst, y, TAUS))
    code = f"m <- as.matrix(d); timed(function() for (i in 1:{_REFITS_TIMED}) ic_np(m[-i, ], B = c(0, 1)))$seconds"
    peer = run_r("icenReg", code, d=_bounds(y))
    check = f"peer scaled up from {_REFITS_TIMED} fits"
    return Row(
        "Interval pseudo-values", size, "n icenReg fits", peer and peer * len(y) / _REFITS_TIMED, seconds, 60, check
    )


def _right_pseudo(y):
    seconds, ours = timed(partial(st.pseudo_rmst, y, TAUS))
    code = f"""timed(function() pseudo(survfit(Surv(time, event) ~ 1, d, timefix = FALSE, se.fit = FALSE),
        times = c{tuple(TAUS)}, type = "rmst")[1:1000, ])"""
    peer = run_r("survival", code, d=pd.DataFrame({"time": y.left, "event": y.event * 1}))
    check = f"within {np.abs(ours[:1000] - peer['value']).max():.0e} of its approximation" if peer else ""
    return Row(
        "Right-censored pseudo-values", f"{len(y):,}", "survival::pseudo", peer and peer["seconds"], seconds, 25, check
    )


def _concordance(y, risk):
    for work, ours, weighting in (("Harrell C", st.concordance, "n"), ("Uno C", st.uno_concordance, "n/G2")):
        seconds, value = timed(partial(ours, y, risk))
        code = f"""y <- Surv(d$time, d$event); timed(function() concordancefit(
            y, d$risk, timewt = "{weighting}", reverse = TRUE, timefix = FALSE, std.err = FALSE)$concordance)"""
        peer = run_r("survival", code, d=pd.DataFrame({"time": y.left, "event": y.event * 1, "risk": risk}))
        check = f"within {abs(value - peer['value']):.0e}" if peer else ""
        yield Row(work, f"{len(y):,}", "survival::concordancefit", peer and peer["seconds"], seconds, 5, check)
