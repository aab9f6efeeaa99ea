"""Simulated expression cohorts."""

import numpy as np
import pandas as pd

from survtrack import make_model
from survtrack.cohort.cohort import Cohort
from tests.helpers import censor


def expression_cohort(n, p, planted=0, seed=0):
    """Log expression of genes G0, G1, ... Each of the first `planted` has a log hazard ratio of 0.8 a deviation."""
    rng = np.random.default_rng([seed, 5])
    z = rng.normal(size=(n, p))
    y = censor(rng.exponential(1.5 * np.exp(-0.8 * z[:, :planted].sum(axis=1))), "right", rng)
    return pd.DataFrame(6 + np.arange(p) % 5 + z * (0.5 + np.arange(p) % 3 / 2)).add_prefix("G"), y


def gene_names(table):
    return tuple(table.filter(regex=r"^G\d").columns)


def gene_model(name, table, **params):
    return make_model(name, preparer__omics=gene_names(table), random_state=0, **params)


def as_cohort(table, y):
    return Cohort(np.arange(len(y)).astype(str), table, y, omics=gene_names(table))
