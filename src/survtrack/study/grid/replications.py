"""A grid of simulated cohorts: its plans, and its statistics over replications."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from survtrack.cohort.simulation.config import GRID_KEYS
from survtrack.metrics.scorer import METRICS
from survtrack.stats.paired import corrected_t, holm, wilcoxon_p
from survtrack.study.design.config import StudyConfig

CELL = list(GRID_KEYS)


def replications(config: StudyConfig) -> Iterator[tuple[dict[str, Any], StudyConfig]]:
    """Each cohort's place in the grid, and the ordinary study of it alone. More replications keep the earlier ones."""
    design = config.simulation
    for cell, number in itertools.product(design.cells(), range(design.replications)) if design else ():
        seed = int(np.random.SeedSequence([config.seed, number]).generate_state(1)[0] >> 1)
        place = cell.place | {"experiment": str(cell.experiment[0]), "replication": number, "seed": seed}
        yield place, config.model_copy(update={"simulation": cell, "seed": seed})


def grid_summary(scores: pd.DataFrame) -> pd.DataFrame:
    """A replication's score is the mean over its splits. Replications are independent, so intervals are plain t."""
    rows = []
    for cell, metric, table in _by_cell(scores):
        for model in table:
            values = table[model].dropna()
            found = corrected_t(values.to_numpy(), 0.0)
            rows.append((*cell, model, metric, found.mean, values.std(), found.low, found.high, len(values)))
    return pd.DataFrame(rows, columns=[*CELL, "model", "metric", "mean", "sd", "low", "high", "replications"])


def grid_differences(scores: pd.DataFrame) -> pd.DataFrame:
    """Each later model minus each earlier one. Holm adjusts Wilcoxon's p over the pairs of one cell and metric."""
    rows = []
    for cell, metric, table in _by_cell(scores):
        for other, model in itertools.combinations(table, 2):
            values = (table[model] - table[other]).dropna().to_numpy()
            found = corrected_t(values, 0.0)
            rows.append(
                (*cell, model, other, metric, found.mean, found.low, found.high, wilcoxon_p(values), len(values))
            )
    columns = [*CELL, "model", "other", "metric", "difference", "low", "high", "wilcoxon_p", "replications"]
    pairs = pd.DataFrame(rows, columns=columns)
    return pairs.assign(holm_p=pairs.groupby([*CELL, "metric"])["wilcoxon_p"].transform(lambda p: holm(p.to_numpy())))


def replication_means(scores: pd.DataFrame) -> pd.DataFrame:
    measured = scores[scores["metric"].isin(list(METRICS))].dropna(subset="value")
    return measured.groupby([*CELL, "metric", "model", "replication"], sort=False, as_index=False)["value"].mean()


def _by_cell(scores: pd.DataFrame) -> Iterator[tuple[list[Any], str, pd.DataFrame]]:
    """Tables with a row for each replication and a column for each model, in the study's order."""
    for (*cell, metric), rows in replication_means(scores).groupby([*CELL, "metric"], sort=False):
        yield cell, metric, rows.pivot(index="replication", columns="model", values="value")[rows["model"].unique()]
