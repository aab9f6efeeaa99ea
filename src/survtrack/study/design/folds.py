"""A study's outer splits, and the table that records them."""

from pathlib import Path

import numpy as np
import pandas as pd

from survtrack.cohort.cohort import Cohort
from survtrack.cohort.parts import TESTED
from survtrack.core.arrays import Array, Flags
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome
from survtrack.core.privacy import FEWEST_SUBJECTS, is_few, subject_codes
from survtrack.core.splits import Split, holdout, k_fold
from survtrack.core.times.horizons import thick_follow_up
from survtrack.files.reading import read_table, require_columns
from survtrack.study.design.config import StudyConfig

NEVER_TESTED = -1
SMALL_CENTRES = "(small centres)"
_MOST_CENTRES = 200


def outer_splits(config: StudyConfig, cohort: Cohort) -> list[Split]:
    y = cohort.outcome
    if config.data.split_by or config.data.test_where:
        return _splits_by_part(config, cohort)
    splits = _read_splits(Path(config.fold_file), cohort) if config.fold_file else _drawn_splits(config, cohort)
    for split in splits:
        if not (y.event[split.train].any() and y.event[split.test].any()):
            raise InputError(
                f"Of {y.event.sum()} events, fold {split.fold} has none to train on or none to test on. "
                "Use fewer folds or a more even holdout."
            )
    return splits


def centre_splits(cohort: Cohort) -> dict[str, Split]:
    """By centre. Those of a few subjects are tested together, or if they are still few, only trained on."""
    labels = _part_labels(cohort)
    subjects = subject_codes(len(cohort), cohort.groups)
    members = {str(name): labels == name for name in np.unique(labels)}
    small = [name for name, rows in members.items() if is_few(subjects[rows])]
    members = {name: rows for name, rows in members.items() if name not in small}
    is_small = np.isin(labels, small)
    if small and not is_few(subjects[is_small]):
        members[SMALL_CENTRES] = is_small
    return {name: Split(0, fold, rows) for fold, (name, rows) in enumerate(members.items())}


def are_random(splits: list[Split], config: StudyConfig, cohort: Cohort) -> bool:
    """A file's are known to be random only if they are those that the study would have drawn."""
    if config.data.split_by or config.data.test_where:
        return False
    if not config.fold_file:
        return True
    try:
        drawn = _drawn_splits(config, cohort)
    except InputError:
        return False
    return np.array_equal([split.is_test for split in splits], [split.is_test for split in drawn])


def shared_follow_up(y: Outcome, splits: list[Split]) -> float:
    """The latest time that the test sets of nine subjects in ten support, so that no small centre decides it."""
    ends = [thick_follow_up(y[split.test]) for split in splits]
    sizes = [len(split.test) for split in splits]
    return float(np.quantile(ends, 0.1, weights=sizes, method="inverted_cdf"))


def fold_table(cohort: Cohort, splits: list[Split]) -> pd.DataFrame:
    """For each repeat and subject, the fold that tests it."""
    folds: dict[int, np.ndarray] = {}
    for split in splits:
        folds.setdefault(split.repeat, np.full(len(cohort), NEVER_TESTED))[split.is_test] = split.fold
    tables = [pd.DataFrame({"id": cohort.ids, "repeat": repeat, "fold": fold}) for repeat, fold in folds.items()]
    return pd.concat(tables, ignore_index=True)


def _part_labels(cohort: Cohort) -> Array:
    if cohort.parts is None:
        raise InputError("--split-by and --test-where read a table's columns. Give the cohort as a table.")
    return cohort.parts.of(cohort.ids)


def _splits_by_part(config: StudyConfig, cohort: Cohort) -> list[Split]:
    option = "--split-by" if config.data.split_by else "--test-where"
    if config.holdout or config.fold_file or config.repeats > 1:
        raise InputError(f"{option} decides the splits. Leave out --holdout, --repeats and `fold_file`.")
    labels = _part_labels(cohort)
    if cohort.groups is not None and pd.Series(labels).groupby(cohort.groups).nunique().max() > 1:
        raise InputError(f"{option} parts the rows of one group. Use a column that is the same within each group.")
    splits = _checked_centres(cohort, labels) if config.data.split_by else [_checked_test(cohort, labels == TESTED)]
    if not all(cohort.outcome.event[split.train].any() for split in splits):
        raise InputError(f"{option} holds out every event at once, which leaves none to train on. Split otherwise.")
    return splits


def _checked_centres(cohort: Cohort, labels: Array) -> list[Split]:
    """A centre without events is tested too: leaving it out would be choosing by the outcome."""
    if (count := len(np.unique(labels))) > _MOST_CENTRES:
        raise InputError(f"--split-by finds {count:,} centres, and takes {_MOST_CENTRES}. For so many, use --group.")
    splits = list(centre_splits(cohort).values())
    if len(splits) < 2:
        raise InputError(f"--split-by needs two centres of {FEWEST_SUBJECTS} subjects or more. Name another column.")
    return splits


def _checked_test(cohort: Cohort, is_test: Flags) -> Split:
    if is_few(subject_codes(len(cohort), cohort.groups)[is_test]) or not cohort.outcome.event[is_test].any():
        raise InputError(f"--test-where must pick {FEWEST_SUBJECTS} subjects or more, and an event. Widen the filter.")
    return Split(0, 0, is_test)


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
