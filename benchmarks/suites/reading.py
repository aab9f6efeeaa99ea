"""Loading a cohort, beside pandas.read_csv, which only parses."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row, timed
from survtrack.cohort.config import DataConfig
from survtrack.cohort.reading import read_cohort

# Peak memory above that after a small read, which loads the libraries.
_ADDED_MEMORY = """
import re, sys
from pathlib import Path
from survtrack.cohort.config import DataConfig
from survtrack.cohort.reading import read_cohort
def kilobytes(field):
    return int(re.search(field + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
read_cohort(DataConfig(table=sys.argv[1], omics=sys.argv[2]))
before = kilobytes("VmRSS")
cohort = read_cohort(DataConfig(table=sys.argv[1], omics=sys.argv[3]))
print((kilobytes("VmHWM") - before) * 1024)
"""


def rows():
    rng = np.random.default_rng(2027)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield _matrix(folder, 20_000, 1_000, rng)
        yield _matrix(folder, 200_000, 1_000, rng)
        yield _matrix(folder, 20_000, 1_000, rng, genes_down=False)
        yield _matrix(folder, 900_000, 40, rng, decimals=15)


def _outcomes(n, rng):
    times, ends = rng.exponential(900, n).round(), rng.uniform(0, 3000, n).round()
    return {"id": [f"P{i:07d}" for i in range(n)], "time": np.minimum(times, ends), "event": (times <= ends) * 1}


def _write_matrix(path, side, header, rng, decimals):
    with path.open("w") as file:
        print("name", *header, sep="\t", file=file)
        # Formatting is slow, so 500 rows of numbers serve in turn.
        lines = ["\t".join(map(str, row)) for row in rng.lognormal(size=(500, len(header))).round(decimals).tolist()]
        file.writelines(f"{label}\t{lines[k % 500]}\n" for k, label in enumerate(side))


def _matrix(folder, genes, samples, rng, genes_down=True, decimals=4):
    table, small, matrix = folder / "table.csv", folder / "small.tsv", folder / "matrix.tsv"
    clinical, names = pd.DataFrame(_outcomes(samples, rng)), [f"G{j}" for j in range(genes)]
    clinical.to_csv(table, index=False)
    _write_matrix(small, names[:200], clinical["id"], rng, decimals)
    _write_matrix(matrix, *((names, clinical["id"]) if genes_down else (clinical["id"], names)), rng, decimals)
    read_cohort(DataConfig(table=str(table), omics=str(small)))
    seconds, cohort = timed(partial(read_cohort, DataConfig(table=str(table), omics=str(matrix))), warm_up=False)
    peer_seconds, theirs = timed(partial(pd.read_csv, matrix, sep="\t", index_col=0), warm_up=False)
    theirs = theirs.iloc[:500, :500].to_numpy(np.float32)
    same = np.array_equal(cohort.features.iloc[:500, :500], theirs.T if genes_down else theirs)
    check = f"{'same' if same else 'OTHER'} values"
    if sys.platform == "linux":
        added = int(subprocess.check_output([sys.executable, "-c", _ADDED_MEMORY, table, small, matrix]))
        check += f"; adds {added / (4 * genes * samples):.1f}x its float32 size"
    size = f"{genes:,} genes x {samples:,}" if genes_down else f"{samples:,} x {genes:,} genes"
    return Row("Read, join and screen a matrix", size, "pandas.read_csv", peer_seconds, seconds, 1, check)
