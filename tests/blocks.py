"""A cohort with several blocks of omics, in memory and as files."""

import numpy as np
import pandas as pd

from tests.helpers import censor


def block_cohort(n, noise=300, seed=0):
    """Tables by block, and an outcome that follows `age` and eight proteins. `rna` is counts of pure noise."""
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"P{i:04d}" for i in range(n)], name="id")
    depth = rng.uniform(0.5, 3, (n, 1))
    tables = {
        "clinical": pd.DataFrame({"age": rng.normal(60, 10, n), "weight": rng.normal(70, 9, n)}, ids),
        "protein": pd.DataFrame(rng.normal(size=(n, 8)), ids).add_prefix("G"),
        "rna": pd.DataFrame(rng.poisson(depth * rng.lognormal(5, 0.6, (n, noise))), ids).add_prefix("G"),
    }
    log_hazard = 0.04 * (tables["clinical"]["age"] - 60) + 0.35 * tables["protein"].sum(axis=1)
    return tables, censor(rng.exponential(np.exp(-log_hazard.to_numpy())), "right", rng)


def joined(tables):
    """One table, and the columns of each block."""
    named = {name: table.add_prefix(f"{name}:") for name, table in tables.items() if name != "clinical"}
    return pd.concat([tables["clinical"], *named.values()], axis=1), {name: tuple(own) for name, own in named.items()}


def write_files(tables, y, folder):
    """Returns the data options that read them."""
    tables["clinical"].assign(time=y.left, event=y.event.astype(int)).to_csv(folder / "clinical.csv")
    omics = {name: str(folder / f"{name}.csv") for name in tables if name != "clinical"}
    for name, path in omics.items():
        tables[name].T.to_csv(path)
    return {"table": str(folder / "clinical.csv"), "omics": omics}
