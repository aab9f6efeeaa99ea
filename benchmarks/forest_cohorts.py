"""Simulated cohorts for the forest and its explanations."""

import numpy as np
import pandas as pd

import survtrack as st


def cohort(n, p, seed, step=0.02):
    """Three effects and an interaction among p columns. Times are in whole steps, as a registry's are in months."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    # Neighbouring columns are correlated, as genes are, so that a wide cohort has a signal to find.
    X[:, 4 : max(p // 20, 4)] += X[:, :1]
    times = rng.exponential(np.exp(-X[:, 0] - 0.7 * X[:, 1] * (X[:, 2] > 0) - 0.5 * np.abs(X[:, 3])))
    ends = rng.uniform(0, 2, n)
    seen = np.minimum(times, ends)
    seen = np.ceil(seen / step) * step if step else seen
    return pd.DataFrame(X, copy=False).add_prefix("x"), st.Outcome.right_censored(seen.round(12), times <= ends)


def with_outcome(X, y):
    return X.assign(time=y.left, event=y.event * 1)
