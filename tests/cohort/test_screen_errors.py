"""Both kinds of error of the screens, on simulated cohorts. `pytest -s` prints the rates."""

import itertools
from collections import Counter

import numpy as np
import pandas as pd

from survtrack import Outcome
from survtrack.cohort.covariates.leaks import find_leaks

SIZES = (100, 300, 1000)
CENSORING = ("at random", "at the study's close", "late")
SEEDS = range(4)


def planted(n, censoring, seed):
    """An outcome, columns known at baseline, and columns recorded later."""
    rng = np.random.default_rng([n, CENSORING.index(censoring), seed])
    score = rng.normal(size=n)
    is_metastatic = rng.random(n) < 0.15
    is_benign = ~is_metastatic & (rng.random(n) < 0.2)
    age = rng.normal(60, 10, n)
    year = rng.uniform(2000, 2010, n)
    log_hazard = (0.5 + 0.5 * seed) * score + np.log(10) * (1.0 * is_metastatic - is_benign) + 0.03 * (age - 60)
    onset = rng.exponential(5 * np.exp(-log_hazard))
    ends = {"at random": rng.exponential(8, n), "at the study's close": 2011 - year, "late": rng.uniform(4, 10, n)}
    time = np.minimum(onset, ends[censoring])
    died = onset <= ends[censoring]
    honest = {
        "strong score": score,
        "tenfold hazard": is_metastatic * 1,
        "site, blank when absent": pd.Categorical(np.where(is_metastatic, rng.choice(["bone", "lung"], n), None)),
        "stage": pd.Categorical(np.where(is_metastatic, "IV", np.where(is_benign, "I", "II"))),
        "a tenth of the hazard": is_benign * 1,
        "protective score": np.exp(-score / 2),
        "age": age.round(),
        "year of entry": np.floor(year),
    }
    leaks = {
        "time to metastasis": time * rng.uniform(0.5, 1, n),
        "time to metastasis, if any": np.where(rng.random(n) < 0.6, time * rng.uniform(0.3, 1, n), np.nan),
        "number of visits": rng.poisson(4 * time) + 1,
        "total dose": time * rng.lognormal(0, 0.3, n),
        "year of exit": np.floor(year + time),
        "age at exit": (age + time).round(),
        "cause of death": pd.Categorical(np.where(died, rng.choice(["heart", "cancer", None], n), None)),
        "died of the disease": (died & (rng.random(n) < 0.7)) * 1,
    }
    return Outcome.right_censored(time, died), pd.DataFrame(honest), pd.DataFrame(leaks)


def test_few_leaks_pass_and_few_strong_markers_are_dropped():
    designs = list(itertools.product(SIZES, CENSORING, SEEDS))
    dropped = Counter()
    passed = Counter()
    for design in designs:
        y, honest, leaks = planted(*design)
        found = find_leaks(honest.join(leaks), y)
        dropped.update((name, design[0]) for name in honest if name in found)
        passed.update((name, design[0]) for name in leaks if name not in found)
    n_honest = len(designs) * honest.shape[1]
    n_leaks = len(designs) * leaks.shape[1]
    print(f"\nMarkers dropped: {dropped.total()} of {n_honest} {dict(dropped)}")
    print(f"Leaks passed: {passed.total()} of {n_leaks} {dict(passed)}")
    assert dropped.total() / n_honest <= 0.02
    assert passed.total() / n_leaks <= 0.1
