"""A study's outer splits, and the table that records them."""

from pathlib import Path

import numpy as np
import pandas as pd

from survtrack.cohort.cohort import Cohort
from survtrack.core.errors import InputError
from survtrack.core.splits import Split, holdout, k_fold
from survtrack.files.reading import read_table, require_columns
from survtrack.study.design.config import StudyConfig

NEVER_TESTED = -1


def outer_splits(config: StudyConfig, cohort: Cohort) -> list[Split]:
    y = cohort.outcome
    splits = _read_splits(Path(config.fold_file), cohort) if config.fold_file else _drawn_splits(config, cohort)
    for split in splits:
        if not (y.event[split.train].any() and y.event[split.test].any()):
            raise InputError(
                f"Of {y.event.sum()} events, fold {split.fold} has none to train on or none to test on. "
                "Use fewer folds or a more even holdout."
            )
    return splits


def are_random(splits: list[Split], config: StudyConfig, cohort: Cohort) -> bool:
    """A file's are known to be random only if they are those that the study would have drawn."""
    if not config.fold_file:
        return True
    try:
        drawn = _drawn_splits(config, cohort)
    except InputError:
        return False
    return np.array_equal([split.is_test for split in splits], [split.is_test for split in drawn])


def fold_table(cohort: Cohort, splits: list[Split]) -> pd.DataFrame:
    """For each repeat and subject, the fold that tests it."""
    folds: dict[int, np.ndarray] = {}
    for split in splits:
        folds.setdefault(split.repeat, np.full(len(cohort), NEVER_TESTED))[split.is_test] = split.fold
    tables = [pd.DataFrame({"id": cohort.ids, "repeat": repeat, "fold": fold}) for repeat, fold in folds.items()]
    return pd.concat(tables, ignore_index=True)


def _drawn_splits(config: StudyConfig, cohort: Cohort) -> list[Split]:
    y = cohort.outcome
    repeats = range(config.repeats)
    if config.holdout:
        return [holdout(y, cohort.groups, config.holdout, config.seed, repeat) for repeat in repeats]
    return [split for repeat in repeats for split in k_fold(y, cohort.groups, config.folds, config.seed, repeat)]


def _read_splits(path: Path, cohort: Cohort) -> list[Split]:
    table = read_table(str(path), as_text=["id"])
    require_columns(table, ["id", "repeat", "fold"], str(path))
    if not all(pd.api.types.is_integer_dtype(table[name]) for name in ("repeat", "fold")) or table["repeat"].min() < 0:
        raise InputError(f"{path}: `repeat` and `fold` must be whole numbers from 0, with no empty cell.")
    splits = []
    for repeat, rows in table.groupby("repeat"):
        fold_of = rows[["id", "fold"]].astype({"id": str}).drop_duplicates().set_index("id")["fold"]
        if fold_of.index.has_duplicates or set(fold_of.index) != set(cohort.ids):
            raise InputError(f"{path}: repeat {repeat} must give each of the cohort's ids one fold. Remake the file.")
        fold = fold_of[cohort.ids].to_numpy()
        if cohort.groups is not None and pd.Series(fold).groupby(cohort.groups).nunique().max() > 1:
            raise InputError(f"{path}: repeat {repeat} puts one group's rows in different folds. Remake the file.")
        splits += [Split(int(repeat), int(k), fold == k) for k in np.unique(fold[fold > NEVER_TESTED])]
    if not splits:
        raise InputError(f"{path} tests no subject. Give some a fold of 0 or more.")
    return splits
