"""The parts of a study that a DVC pipeline runs, and versions, on their own."""

import json
from pathlib import Path

from survtrack.core.errors import InputError
from survtrack.core.files import write_csv, write_parquet, write_whole
from survtrack.data.bundled import BUNDLED, bundled_table
from survtrack.study.folds import fold_table
from survtrack.study.plan import Plan
from survtrack.study.results import StudyResult


def write_bundled_cohorts(folder: Path) -> None:
    """The same bytes on every machine, so that DVC's hash of them holds."""
    for name in BUNDLED:
        write_csv(folder / f"{name}.csv", bundled_table(name))


def write_folds(plan: Plan, path: Path) -> None:
    if path.suffix != ".parquet":
        raise InputError(f"Folds are written as Parquet. Give an --out that ends in .parquet, not {path}.")
    write_parquet(path, fold_table(plan.cohort, plan.splits))


def write_metrics(result: StudyResult, path: Path) -> None:
    """Mean scores as {model: {metric: value}}, for `dvc metrics`."""
    means = {
        model: {metric: float(f"{value:.6g}") for metric, value in row.dropna().items()}
        for model, row in result.means.iterrows()
    }
    write_whole(path, json.dumps(means, indent=2, sort_keys=True) + "\n")
