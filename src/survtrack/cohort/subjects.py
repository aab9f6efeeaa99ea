"""From a file to one row a subject. Training, validation and prediction all pass through here."""

import numpy as np
import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.omics.joining import Omics
from survtrack.cohort.recipe import Recipe
from survtrack.cohort.roles import possible_ids, settle_id
from survtrack.cohort.rows.ids import id_codes
from survtrack.cohort.sources.applying import recode, source_name
from survtrack.cohort.sources.known import SOURCES
from survtrack.cohort.sources.source import Source
from survtrack.core.arrays import Array, Integers
from survtrack.core.errors import InputError
from survtrack.files.cells.labels import identifiers
from survtrack.files.names import Names
from survtrack.files.reading import open_table
from survtrack.files.table import Table


def open_subjects(
    config: DataConfig, trained: Recipe | None, notes: list[str]
) -> tuple[Table[DataConfig], Source | None]:
    """The table with its source and id settled, and the columns of a `trained` model under their trained names."""
    if config.table is None:
        raise InputError("The study names no table. Give one with --data.")
    recipe = trained or Recipe()
    as_text = [*possible_ids(config), *config.categorical, *recipe.levels, *filter(None, [recipe.id])]
    table = open_table(config.table, recipe.applied_to(config), as_text, notes)
    renamed = {found: name for name in recipe.columns if name not in table.frame and (found := table.names.find(name))}
    table.frame, table.whole = (frame.rename(columns=renamed) for frame in (table.frame, table.whole))
    table.names = Names(table.frame, table.source) if renamed else table.names
    name = source_name(table)
    known = SOURCES.get(recipe.source)
    if name == "none" and not config.source and known and table.names.first(known.ids[:1]):
        # A source is recognised by its outcome columns, which a file of new subjects may lack.
        name = recipe.source
        table.note(f"The file is read as the training file was: {known.title}.")
    # Subjects to predict for need no id.
    is_optional = trained and not config.outcome_columns
    id_column = table.names.first(filter(None, [config.id, recipe.id])) if is_optional else config.id
    table.config = table.config.model_copy(update={"source": name, "id": id_column})
    source = SOURCES.get(name)
    settle_id(table, source)
    if coded := source or known:
        recode(table, coded)
    return table, source


def subject_ids(table: Table[DataConfig]) -> pd.Series:
    """Without an id column, subjects are numbered by data row."""
    config = table.config
    if config.id is None:
        if config.omics:
            raise InputError("Joining the omics needs the table's id column. Name it with --id.")
        return identifiers(pd.Series(table.frame.index + 1, table.frame.index))
    return _complete(table, config.id)


def read_groups(table: Table[DataConfig], is_given: bool) -> Integers | None:
    """A group that the user named may have no gaps."""
    name = table.config.group
    if name and is_given:
        _complete(table, name)
    return id_codes(table, name).to_numpy() if name else None


def as_array(ids: pd.Series) -> Array:
    return np.array(ids.tolist(), str)


def keep_matched(table: Table[DataConfig], omics: Omics) -> Integers:
    """Drops the subjects that the matrix lacks, and returns the others' rows in it."""
    rows = omics.rows_of(as_array(subject_ids(table)))
    is_left_out = omics.leaves_out(rows)
    table.drop(is_left_out, "Subjects with no sample in the omics matrix")
    return rows[~is_left_out]


def flow_notes(table: Table[DataConfig]) -> list[str]:
    return [f"{step.description}: {step.left_out:,} left out, {step.count:,} remain." for step in table.flow[1:]]


def _complete(table: Table[DataConfig], name: str) -> pd.Series:
    column = identifiers(table.frame[name])
    if column.isna().any():
        raise InputError(f"{table.place(name, column.isna())} is empty. Fill it in.")
    return column
