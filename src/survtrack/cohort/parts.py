"""The parts into which --split-by or --test-where divides a cohort."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.filters import matching, quoted
from survtrack.cohort.subjects import subject_ids
from survtrack.core.arrays import Array
from survtrack.core.errors import InputError, listed
from survtrack.files.table import Table

TESTED = "tested"


@dataclass(frozen=True, eq=False)
class Parts:
    """`by_id` has each subject's centre, or else `TESTED` for those that a filter picks. `columns` decided it."""

    by_id: pd.Series
    columns: list[str]

    def of(self, ids: Array) -> Array:
        return self.by_id[ids].to_numpy(str)


def read_parts(table: Table[DataConfig]) -> Parts | None:
    config = table.config
    if config.split_by and config.test_where:
        raise InputError("--split-by and --test-where each decide who is tested. Keep one.")
    if config.split_by:
        option = "--split-by"
        columns = [table.names.require(config.split_by)]
        labels = _centres(table, columns[0])
    elif config.test_where:
        option = "--test-where"
        columns = []
        labels = _filtered(table, config.test_where, columns)
    else:
        return None
    if outcomes := set(columns) & set(config.outcome_columns):
        raise InputError(f"{option} uses {listed(outcomes)}, a part of the outcome. Use what is known at baseline.")
    rows = pd.DataFrame({"id": subject_ids(table).to_numpy(str), "label": labels}).drop_duplicates()
    if rows["id"].duplicated().any():
        raise InputError(f"{option} parts one subject's rows. Use a column that is the same in all of them.")
    return Parts(rows.set_index("id")["label"], list(dict.fromkeys(columns)))


def _centres(table: Table[DataConfig], name: str) -> Array:
    labels = table.labels(name)
    if labels.isna().any():
        raise InputError(
            f"{table.place(name, labels.isna())} is empty, so its centre is unknown. "
            f'Fill it in, or add --where "{quoted(name)} is not missing".'
        )
    return labels.to_numpy(str)


def _filtered(table: Table[DataConfig], text: str, columns: list[str]) -> Array:
    try:
        is_tested = matching(table, text, columns)
    except InputError as error:
        raise InputError(str(error).replace("--where", "--test-where", 1)) from None
    if is_tested.all() or not is_tested.any():
        picked = "every" if is_tested.all() else "no"
        raise InputError(f"--test-where picks {picked} subject. Some must be trained on, and some tested.")
    has_gap = np.any([table.texts(name).isna() for name in columns], axis=0)
    if count := (has_gap & ~is_tested).sum():
        table.note(f"Rows that lack a value for --test-where, and so are trained on: {count:,}.")
    return np.where(is_tested, TESTED, "")
