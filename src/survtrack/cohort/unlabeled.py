"""Subjects whose outcome is not known: those to predict for, and those that a model may learn from unlabelled."""

from collections.abc import Iterable

import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.covariates.types import typed_columns
from survtrack.cohort.filters import apply_filters
from survtrack.cohort.omics.joining import Omics
from survtrack.cohort.outcomes.visits import keep_first_visits
from survtrack.cohort.recipe import Recipe
from survtrack.cohort.sources.applying import one_row_a_patient, recode
from survtrack.cohort.sources.known import SOURCES
from survtrack.cohort.subjects import as_array, open_subjects, subject_ids
from survtrack.core.errors import InputError, listed
from survtrack.files.cells.numbers import readings
from survtrack.files.table import Table


def open_unlabeled(config: DataConfig, recipe: Recipe, notes: list[str]) -> Table[DataConfig]:
    table, source = open_subjects(config, recipe, notes)
    visit_time = recipe.visit_time and table.names.find(recipe.visit_time)
    if visit_time and table.config.id:
        # Only the order of the visits matters here.
        as_visits = {"visits": True, "time": visit_time, "start": None, "time_unit": None}
        table.config = table.config.model_copy(update=as_visits)
        keep_first_visits(table, getattr(source or SOURCES.get(recipe.source), "stages", None))
    elif source or not recipe.grouped:
        one_row_a_patient(table, source)
    apply_filters(table)
    return table


def trained_columns(table: Table[DataConfig], recipe: Recipe) -> pd.DataFrame:
    """Those of the recipe's columns that the table has, with the types and spellings that they had in training."""
    names = [name for name in recipe.columns if name in table.frame]
    columns, faults = typed_columns(table, names, recipe.numbers, recipe.levels)
    for fault in faults.values():
        raise fault
    return columns


def read_as_trained(frame: pd.DataFrame, recipe: Recipe) -> pd.DataFrame:
    """A table in memory, with its spellings of missing, codes and typed numbers read as the training file's were."""
    own = frame.columns.isin(recipe.columns)
    table = Table(frame.loc[:, own].reset_index(drop=True), "The table", recipe.applied_to(DataConfig()), [])
    if source := SOURCES.get(recipe.source):
        recode(table, source)
    rest = frame.loc[:, ~own].reset_index(drop=True)
    if recipe.missing:
        rest = rest.mask(rest.isin(readings(recipe.missing).point))
    return pd.concat([trained_columns(table, recipe), rest], axis=1)


def unlabeled_features(
    tables: Iterable[Table[DataConfig]],
    recipe: Recipe,
    features: pd.DataFrame,
    taken: pd.DataFrame,
    omics: Omics | None,
) -> tuple[pd.DataFrame | None, str]:
    """The tables' subjects with the columns of `features`, indexed by id; and a note that counts them.

    `taken` has the cohort's `id` and `group`. A subject who shares one, or a sample, is left out: it may be tested on.
    """
    parts = []
    count = 0
    for table in tables:
        config = table.config
        count += len(table)
        if absent := [name for name in recipe.columns if name not in table.frame]:
            raise InputError(f"{table.source} lacks column {listed(absent)}. Add it, or leave it out with --drop.")
        part = trained_columns(table, recipe).set_axis(as_array(subject_ids(table)))
        is_new = ~part.index.isin(taken["id"] if config.id else [])
        if group := config.group and table.names.find(config.group):
            is_new &= ~table.texts(group).isin(taken["group"]).to_numpy()
        part = part[is_new]
        if omics:
            rows = omics.rows_of(part.index.to_numpy(str))
            is_kept = ~omics.leaves_out(rows)
            for own, tested in zip(rows.T, omics.rows_of(taken["id"].to_numpy(str)).T, strict=True):
                is_kept &= ~pd.Index(own).isin(tested[tested >= 0])
            matrix = omics.take(rows[is_kept], features.columns.difference(part.columns, sort=False))
            part = pd.concat([part[is_kept], matrix.set_axis(part.index[is_kept])], axis=1)
        parts.append(part[features.columns])
    joined = pd.concat(parts).astype(dict.fromkeys(recipe.levels, "category")).rename_axis("id")
    rest = f"; {count - len(joined):,} more are in the cohort or not in the matrix" if count > len(joined) else ""
    return (joined if len(joined) else None), f"Subjects with no outcome, kept apart: {len(joined):,}{rest}."
