"""Applying a source's description to a table."""

import re

import numpy as np
import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.omics.barcodes import NORMAL_TYPES, PATIENT_LENGTH, sample_types
from survtrack.cohort.sources.known import SOURCES
from survtrack.cohort.sources.source import Source, Stages
from survtrack.files.cells.labels import identifiers
from survtrack.files.cells.numbers import readings
from survtrack.files.names import words
from survtrack.files.table import Table


def source_name(table: Table[DataConfig]) -> str:
    if table.config.source:
        return table.config.source
    for name, source in SOURCES.items():
        if source.recognises(table.names):
            table.note(f"The header is that of a known source: {source.title}. `--source none` reads it plainly.")
            return name
    return "none"


def recode(table: Table[DataConfig], source: Source) -> None:
    """Codes for a missing value become missing, and gaps are filled from their fallback column."""
    changed = {}
    for pattern, codes in source.missing_codes.items():
        for name in table.frame:
            if re.search(pattern, words(name)):
                column = table.texts(name)
                labels = column.cat.categories
                changed[name] = column.cat.remove_categories(labels[np.isin(readings(list(labels)).point, codes)])
    for wanted, pattern in source.missing_labels.items():
        if found := table.names.find(wanted):
            changed[found] = table.texts(found).mask(_matches(table, found, pattern))
    for pair in source.fallbacks.items():
        first, second = map(table.names.find, pair)
        if first and second:
            changed[first] = table.texts(first).astype(object).fillna(table.texts(second).astype(object))
    table.set_columns(changed)


def one_row_a_patient(table: Table[DataConfig], source: Source | None) -> None:
    """The row of the primary tumour. Without a source, only TCGA's sample barcodes call for a choice."""
    sample = table.names.first(source.samples) if source else table.config.id
    patient = source and (table.names.first(source.ids) or table.config.id)
    for wanted, pattern in source.secondary.items() if source else ():
        if name := table.names.find(wanted):
            table.drop(_matches(table, name, pattern), "Rows of another diagnosis than the primary one")
    if sample and sample_types(identifiers(table.frame[sample].head(100))).notna().any():
        types = sample_types(identifiers(table.frame[sample]))
        unwanted = types.notna() & ~types.isin(table.config.sample_types)
        table.drop(unwanted & types.isin(NORMAL_TYPES), "Samples of normal tissue")
        table.drop(unwanted[table.frame.index], "Samples of other types than --sample-types, such as recurrences")
        barcodes = identifiers(table.frame[sample]).sort_values()
        patients = barcodes.str.slice(0, PATIENT_LENGTH)[types[barcodes.index].notna()]
        table.drop(patients.duplicated().reindex(table.frame.index, fill_value=False), "Further samples of a patient")
    if patient:
        ids = identifiers(table.frame[patient])
        table.drop(ids.duplicated() & ids.notna(), "Further rows of a patient")


def staged_visits(table: Table[DataConfig], stages: Stages, first: pd.Series) -> tuple[pd.Series, pd.Series]:
    """For each visit: is it at the starting stage, and has the event happened (1, 0 or NaN)?

    `first` flags each subject's first visit, whose diagnosis may be in the baseline column alone.
    """
    at_risk = pd.Series(False, table.frame.index)
    reached = pd.Series(np.nan, table.frame.index)
    for wanted in (*stages.columns, stages.baseline):
        if name := table.names.find(wanted):
            rows = reached.isna() & table.texts(name).notna() & (first | (wanted != stages.baseline))
            at_risk[rows] = _matches(table, name, stages.at_risk[wanted])[rows]
            reached[rows] = _matches(table, name, stages.reached.get(wanted, "$^"))[rows].astype(float)
    return at_risk, reached


def _matches(table: Table[DataConfig], name: str, pattern: str) -> pd.Series:
    column = table.texts(name)
    return column.isin([label for label in column.cat.categories if re.fullmatch(pattern, label, re.IGNORECASE)])
