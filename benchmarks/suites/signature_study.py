"""The whole `signatures` study at its paper's size, from raw counts to the report, against ten minutes."""

import tempfile
import time

import numpy as np
import pandas as pd

import survtrack as st
from benchmarks.harness import Row
from survtrack.cohort.cohort import Cohort

_ALLOWED_SECONDS = 600


def counts_cohort(n=213, p=19_465, programmes=12):
    """One programme of genes moves the hazard, so that the univariate screen passes about the paper's 2,345."""
    rng = np.random.default_rng(2027)
    activity = rng.normal(size=(n, programmes))
    loading = rng.normal(0, 1, p) * (rng.integers(programmes, size=p) == np.arange(programmes)[:, None])
    level = rng.uniform(5, 11, p) + 0.5 * (activity @ loading + rng.normal(size=(n, p)))
    counts = pd.DataFrame(rng.poisson(2**level * rng.uniform(0.5, 2, (n, 1))).astype(float)).add_prefix("G")
    times, ends = rng.exponential(500 * np.exp(-0.5 * activity[:, :2].sum(axis=1))), rng.uniform(0, 3000, n)
    y = st.Outcome.right_censored(np.ceil(np.minimum(times, ends)), times <= ends)
    return Cohort(np.arange(n).astype(str), counts, y, omics=tuple(counts.columns))


def rows(jobs=2):
    cohort, began = counts_cohort(), time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        result = st.run_study(
            "signatures", folder, cohort=cohort, progress=False, jobs=jobs, tracking={"enabled": False}
        )
        seconds = time.perf_counter() - began
        screened = result.table("signature_models").set_index("model").loc["univariate+ridge", "genes"]
        check = f"wall clock, {jobs} jobs; {len(result.failures)} failures; {screened:,.0f} genes pass the screen"
    yield Row(
        "`signatures`: 13 models, 10 splits", "213 x 19,465 counts", "ten minutes", _ALLOWED_SECONDS, seconds, 1, check
    )
