"""From a user's files to a `Cohort`, or to the subjects that a saved model is to predict."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from survtrack.core.arrays import Array, Integers
from survtrack.core.errors import InputError, listed
from survtrack.data.bundled import BUNDLED
from survtrack.data.cohort import Cohort
from survtrack.data.config import DataConfig
from survtrack.data.omics import read_omics
from survtrack.data.outcomes import read_outcome
from survtrack.data.tables import is_bundled, read_table, require_columns


def read_cohort(config: DataConfig) -> Cohort:
    source = config.table
    if source is None:
        raise InputError("The study names no table. Give one with --data.")
    table = read_table(source, as_text=[config.id or "id"])
    config = _with_usual_columns(config, table, source)
    roles = [config.id, config.time, config.event, config.left, config.right, config.entry, config.group]
    reserved = [name for name in roles if name]
    require_columns(table, reserved, source)
    notes: list[str] = []
    outcome = read_outcome(table, config, notes)
    ids, groups = _ids(table, config), _groups(table, config)
    if groups is None and (repeated := pd.Series(ids).duplicated()).any():
        raise InputError(
            f"{source}, column {config.id!r}: data row {listed(np.flatnonzero(repeated) + 1)} repeats an id. "
            f"If a subject has several rows, add --group {config.id} so that they share a fold."
        )
    features, omics = _with_omics(table.drop(columns=reserved), ids, config, notes)
    if is_bundled(source) and (pattern := BUNDLED[source].omics_pattern):
        omics += features.columns[features.columns.str.match(pattern)].tolist()
    features = _chosen_columns(features, omics, reserved, config)
    rows = features.index.to_numpy()
    return Cohort(
        ids=ids[rows],
        features=features.reset_index(drop=True),
        outcome=outcome[rows],
        groups=None if groups is None else groups[rows],
        omics=tuple(features.columns[features.columns.isin(omics)]),
        id_column=config.id,
        notes=tuple(notes),
    )


def read_subjects(config: DataConfig, categories: Iterable[str], notes: list[str]) -> tuple[Array, pd.DataFrame]:
    """Ids and columns, with no outcome needed. `categories` are read as text, as they were in training."""
    source = str(config.table)
    table = read_table(source, as_text=[config.id or "id", *categories])
    if config.id not in table.columns:
        notes.append("The table has no id column, so subjects are numbered by data row.")
        config = config.model_copy(update={"id": None})
    ids = _ids(table, config)
    features, _ = _with_omics(table, ids, config, notes)
    return ids[features.index], features


def _with_usual_columns(config: DataConfig, table: pd.DataFrame, source: str) -> DataConfig:
    """Columns called id, time and event, or left and right, need no option."""
    found: dict[str, str] = {}
    if not config.id and "id" in table.columns:
        found["id"] = "id"
    if not config.time and not config.left:
        pairs = [pair for pair in (("time", "event"), ("left", "right")) if set(pair) <= set(table.columns)]
        if len(pairs) != 1:
            raise InputError(
                f"Say which columns of {source} hold the outcome, with --time and --event or with --left and "
                f"--right. It has: {listed(table.columns, 30)}."
            )
        found |= {name: name for name in pairs[0]}
    if is_bundled(source):
        found["time_unit"] = BUNDLED[source].time_unit
    return config.model_copy(update=found)


def _ids(table: pd.DataFrame, config: DataConfig) -> Array:
    if config.id is None:
        if config.omics:
            raise InputError(f"Joining {config.omics} needs the table's id column. Name it with --id.")
        return np.arange(1, len(table) + 1).astype(str)
    return _complete(table[config.id], config).to_numpy(dtype=str)


def _groups(table: pd.DataFrame, config: DataConfig) -> Integers | None:
    return pd.factorize(_complete(table[config.group], config))[0] if config.group else None


def _complete(column: pd.Series, config: DataConfig) -> pd.Series:
    if column.isna().any():
        rows = listed(np.flatnonzero(column.isna()) + 1)
        raise InputError(f"{config.table}, column {column.name!r} is empty in data row {rows}. Fill it in.")
    return column


def _with_omics(
    clinical: pd.DataFrame, ids: Array, config: DataConfig, notes: list[str]
) -> tuple[pd.DataFrame, list[str]]:
    if config.omics is None:
        return clinical, []
    matrix = read_omics(config.omics, ids)
    shared = clinical.columns.intersection(matrix.columns)
    if len(shared):
        raise InputError(f"Column {listed(shared)} is in both {config.table} and {config.omics}. Rename it.")
    notes.append(f"{len(matrix)} of {len(ids)} subjects have a row in the omics matrix; only they are used.")
    return clinical.join(matrix, how="inner"), matrix.columns.tolist()


def _chosen_columns(features: pd.DataFrame, omics: list[str], reserved: list[str], config: DataConfig) -> pd.DataFrame:
    wanted = [name for word in config.features for name in (omics if word == "omics" and omics else [word])]
    if taken := set(wanted) & set(reserved):
        raise InputError(f"Column {listed(taken)} is the id, group or outcome. Take it out of --features.")
    dropped = [name for name in config.drop if name not in reserved]
    require_columns(features, [*wanted, *dropped], str(config.table))
    used = features.columns.isin(wanted) if wanted else True
    return features.loc[:, used & ~features.columns.isin(dropped)]
