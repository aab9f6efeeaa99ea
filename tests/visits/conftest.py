from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from survtrack.cohort.config import DataConfig
from survtrack.cohort.reading import read_cohort


@pytest.fixture(scope="session")
def tables():
    """Gives a table of subjects and one of their visits, in years. The hazard follows `marker`, not `grade`."""

    def tables(n=160, seed=0):
        rng = np.random.default_rng(seed)
        level = rng.normal(size=n)
        onset = rng.exponential(6 * np.exp(-level))
        time = np.minimum(onset, rng.uniform(4, 9, n)).round(3) + 0.001
        subjects = pd.DataFrame({"id": [f"P{k}" for k in range(n)], "time": time, "event": (onset < time) * 1})
        subjects["arm"] = rng.choice(["a", "b"], n)
        visits = subjects[["id", "time"]].assign(level=level).merge(pd.DataFrame({"year": np.arange(6.0)}), "cross")
        visits["year"] += (visits["year"] > 0) * rng.uniform(-0.3, 0.3, len(visits)).round(2)
        visits["marker"] = np.exp(visits["level"] + 0.5 * rng.normal(size=len(visits))).round(4)
        visits["marker"] = visits["marker"].mask((visits["year"] > 0) & (rng.random(len(visits)) < 0.1))
        visits["grade"] = rng.choice(["low", "high"], len(visits))
        return subjects, visits.query("year < time").drop(columns=["time", "level"]).reset_index(drop=True)

    return tables


@pytest.fixture(scope="session")
def read():
    def read(table, history=None, **options):
        files = {"table": table, "history": history}
        for key, given in files.items():
            if isinstance(given, pd.DataFrame):
                given.to_csv(f"{key}.csv", index=False)
                files[key] = Path(f"{key}.csv")
        return read_cohort(DataConfig(**{key: path and str(path) for key, path in files.items()}, **options))

    return read
