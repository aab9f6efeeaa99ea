"""Untuned models under competing risks, beside peers on their folds: python -m benchmarks.competing_cohorts [MODEL ...]

The score is the Brier score of pooled out-of-fold risks, averaged over ten even times up to the horizon. Models get the
columns that the peers had, with none of the logarithms that were chosen for those by hand.
It needs SURVTRACK_TEST_DATA.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import survtrack as st
from survtrack.metrics.brier import brier_scores
from survtrack.metrics.status import status_at

COHORTS = {
    "pbc": ("death", "age sex edema bili albumin protime platelet stage"),
    "follic": ("relapse", "age hgb clinstg ch"),
    "mgus2": ("progression", "age sex hgb creat mspike"),
    "paquid_competing": ("dementia", "DSST MMSE"),
    "rotterdam": ("recurrence", "age meno size grade nodes pgr er hormon chemo"),
}


def mean_brier(data, name, horizon, model):
    event, columns = COHORTS[name]
    folds = pd.read_csv(data.parent / "reference" / "peers" / f"folds_{name}.csv")
    table = pd.read_csv(data / "competing" / name / "clinical.csv").merge(folds, on="id")
    X = table[columns.split()]
    y = st.Outcome.competing_risks(table["time"], table["event"], event, "censored")
    times = np.linspace(0, horizon, 11)[1:]
    risks = np.empty((len(y), len(times)))
    for fold in table["fold"].unique():
        is_test = (table["fold"] == fold).to_numpy()
        fitted = st.make_model(model, random_state=0).fit(X[~is_test], y[~is_test])
        risks[is_test] = fitted.predict_incidence(X[is_test], times)
    return brier_scores(status_at(y, times), 1 - risks).mean()


if __name__ == "__main__":
    data = Path(os.environ["SURVTRACK_TEST_DATA"])
    peers = pd.read_csv(data.parent / "reference" / "peers" / "competing_cv.csv")
    horizons = peers.groupby("cohort")["horizon"].first()
    table = peers.pivot(index="model", columns="cohort", values="mean_brier").add_prefix("peer: ", axis=0)
    for model in sys.argv[1:] or ["km", "cox", "rsf", "auto"]:
        table.loc[model] = {name: mean_brier(data, name, horizons[name], model) for name in COHORTS}
    print(table.assign(mean=table.mean(axis=1)).sort_values("mean").to_string(float_format="{:.4f}".format))
