"""The sweep's simulated cohorts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from survtrack import Outcome
from survtrack.cohort.cohort import Cohort
from survtrack.cohort.simulation.cohorts import seen_at_visits


@dataclass(frozen=True)
class Shape:
    rows: int
    clinical: int
    genes: int = 0
    at_visits: bool = False

    def __str__(self):
        return f"{self.rows:,} x {self.genes or self.clinical:,}{' genes' * bool(self.genes)}"

    def cohort(self, seed=0):
        """A fifth of the clinical columns are text, and a tenth of their cells missing. Times are in days."""
        rng, n = np.random.default_rng([seed, self.rows, self.clinical, self.genes]), self.rows
        x, programmes = rng.normal(size=(n, self.clinical)), rng.normal(size=(n, 8))
        log_ratio = 0.6 * x[:, 0] + 0.5 * (x[:, 1] > 0) * x[:, 2] + 0.4 * np.abs(x[:, 3]) + 0.5 * programmes[:, 0]
        table = pd.DataFrame(x.round(3)).add_prefix("x")
        for name in table.columns[4::5]:
            table[name] = pd.cut(table[name], [-9, -0.5, 0, 1, 9], labels=["I", "II", "III", "IV"]).astype(str)
        table = table.mask(rng.random(x.shape) < 0.1)
        loadings = np.random.default_rng(1).normal(0, 0.3, (8, self.genes)).astype(np.float32)
        values = programmes.astype(np.float32) @ loadings + rng.standard_normal((n, self.genes), np.float32)
        genes = pd.DataFrame((values + 8).round(3), copy=False).add_prefix("G")
        years, ends = 4 * rng.weibull(1.3, n) * np.exp(-log_ratio), rng.uniform(0.5, 7, n)
        if self.at_visits:
            seen = seen_at_visits(years, 10, rng)
            y = Outcome.interval(np.floor(365 * seen.left), np.ceil(365 * seen.right), unit="days")
        else:
            y = Outcome.right_censored(np.ceil(365 * np.minimum(years, ends)), years <= ends, unit="days")
        ids = np.array([f"P{number:07d}" for number in range(n)])
        return Cohort(ids, pd.concat([table, genes], axis=1), y, omics=tuple(genes.columns))


def tenfold(rows, clinical, genes=0, at_visits=False):
    """The usual shape, then ten times the rows, then ten times the columns."""
    wider = (clinical, 10 * genes) if genes else (10 * clinical, 0)
    return [
        Shape(n, *p, at_visits) for n, p in ((rows, (clinical, genes)), (10 * rows, (clinical, genes)), (rows, wider))
    ]


CLINICAL, AT_VISITS, OMICS = tenfold(700, 15), tenfold(700, 15, at_visits=True), tenfold(250, 6, 1800)
TINY = [Shape(120, 6), Shape(120, 6, at_visits=True), Shape(120, 6, 250)]


def write_files(cohort, folder):
    """The cohort as users hold it, and the options that name it."""
    y = cohort.outcome
    outcome = {"left": y.left, "right": y.right} if y.has_intervals else {"time": y.left, "event": y.event * 1}
    clinical = cohort.features.drop(columns=list(cohort.omics))
    pd.DataFrame({"id": cohort.ids, **outcome}).join(clinical).to_csv(folder / "table.csv", index=False)
    if not cohort.omics:
        return [str(folder / "table.csv")]
    cohort.features[list(cohort.omics)].set_axis(cohort.ids).T.to_csv(folder / "genes.tsv", sep="\t")
    return [str(folder / "table.csv"), "--omics", str(folder / "genes.tsv")]
