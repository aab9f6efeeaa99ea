"""Columns that identify a row's subject, under any name."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from survtrack.cohort.config import DataConfig
from survtrack.files.cells.labels import identifiers
from survtrack.files.cells.numbers import readings
from survtrack.files.names import words
from survtrack.files.table import Table

MOST_LABELS = 200
# Ids and visit times stand near the front of a table, and thousands of genes may follow.
SEARCHED_COLUMNS = 60

_NUMBER = "(id|no|nr|num|number|code|key)"
_PERSON = "(patient|subject|participant|person|individual)"
_PERSON_NAME = re.compile(
    rf"^({_PERSON}|u?subjid|ptid|pid|rid|eid|seqn)$|(^|_)(mrn|({_PERSON}|pat|pt|subj|record)_?{_NUMBER})$"
)
_ID_NAME = re.compile(
    rf"(^|_)(id|uuid|barcode|accession|identifier)$|^(case|record|sample|row)_?{_NUMBER}?$|^(index|obs|column_1|unnamed_0)$"
)
_CLUSTER_NAME = re.compile("famil|pair|twin|match|house|litter|cluster|cent(re|er)|site|hospital|clinic|donor|mother")
_CHANCE = 1e-6
_SAMPLED_IDS = 500
_ENOUGH_IDS = 100


class RepeatingId(NamedTuple):
    """`is_subject` is false for the id of several subjects together, such as a family's."""

    name: str
    is_subject: bool


def is_id(table: Table[DataConfig], name: str) -> bool:
    """By its name and its many values, or by counting the rows."""
    is_named = _is_named_like_id(name)
    is_float = table.frame[name].dtype.kind == "f"
    if is_float and not is_named:
        return False
    column = table.frame[name].dropna()
    if len(column) < 10 or (is_float and (column % 1 > 0).any()):
        return False
    if is_named:
        return column.nunique() > max(len(column) / 5, 9)
    # A count that keeps starting again, as years or visit numbers do, identifies nobody.
    is_long_count = column.dtype.kind in "iu" and len(column) >= 30 and column.nunique() > len(column) / 5
    return is_long_count and bool((np.diff(column.to_numpy(float)) == 1).mean() > 0.9)


def has_too_many_labels(column: pd.Series) -> bool:
    distinct = column.nunique()
    return distinct >= MOST_LABELS or (distinct > 10 and distinct > 0.8 * column.count())


def id_codes(table: Table[DataConfig], name: str) -> pd.Series:
    """A number for each id. A row without one is a subject of its own."""
    column = table.frame[name]
    codes = pd.factorize(column if column.dtype.kind in "iu" else identifiers(column))[0]
    is_empty = codes < 0
    codes[is_empty] = codes.max() + 1 + np.arange(is_empty.sum())
    return pd.Series(codes, table.frame.index)


def repeating_id(table: Table[DataConfig], time: pd.Series, by_name_only: bool) -> RepeatingId | None:
    """The column that best shows which rows are one subject's, if any subject has several."""
    config = table.config
    if config.id and identifiers(table.frame[config.id]).dropna().duplicated().any():
        return RepeatingId(config.id, is_subject=True)
    counts = dict(_repeating_columns(table))
    columns = sorted(counts, key=lambda name: -counts[name])
    people = [name for name in columns if _PERSON_NAME.search(words(name))]
    if people or by_name_only:
        return RepeatingId(people[0], is_subject=True) if people else None
    named = [name for name in columns if is_id(table, name) or _holds_codes(table, name, counts[name])]
    clusters = [name for name in columns if _CLUSTER_NAME.search(words(name))]
    for name in sorted(columns, key=lambda name: name not in named):
        if name not in clusters and _rows_agree(table, name, time, counts[name]):
            return RepeatingId(name, is_subject=True)
    if not named:
        return None
    name = min(named, key=clusters.__contains__)
    # Where each row has an id of its own, only the values could show that this one is a subject's.
    return RepeatingId(name, is_subject=name not in clusters and config.id is None)


def _is_named_like_id(name: str) -> bool:
    return bool(_PERSON_NAME.search(words(name)) or _ID_NAME.search(words(name)))


def _repeating_columns(table: Table[DataConfig]) -> Iterator[tuple[str, int]]:
    """Those with as many different values as subjects would give, and that number."""
    config = table.config
    taken = {config.id, config.start, config.entry, config.weight, *config.outcome_columns}
    taken |= set(map(table.names.find, config.keep))
    fewest = max(4, min(10, len(table) / 5), len(table) / 50)
    for position, (name, dtype) in enumerate(table.frame.dtypes.items()):
        is_named = _is_named_like_id(name)
        if not (is_named or position < SEARCHED_COLUMNS) or name in taken or dtype.kind not in "iufO":
            continue
        column = table.frame[name].dropna()
        if dtype.kind == "f" and (column != np.floor(column)).any():
            continue
        distinct = column.nunique()
        ids = column
        if dtype.kind == "O" and distinct >= fewest:
            ids = identifiers(column).dropna()
            distinct = ids.nunique()
        if fewest <= distinct < len(ids) and 2 * len(ids) > len(table) and (is_named or not table.holds_dates(name)):
            yield name, distinct


def _holds_codes(table: Table[DataConfig], name: str, distinct: int) -> bool:
    """Text like P0017, in too many variants to be a category."""
    if table.frame[name].dtype.kind != "O" or distinct <= len(table) / 5:
        return False
    column = table.texts(name)
    labels = column.cat.categories[:MOST_LABELS].tolist()
    is_coded = all(re.fullmatch(r"\S*\d\S*", label) for label in labels) and readings(labels).is_number.mean() < 0.25
    return bool(is_coded) and has_too_many_labels(column)


def _rows_agree(table: Table[DataConfig], name: str, time: pd.Series, distinct: int) -> bool:
    """Do rows that agree in this column agree in the time too, or in another number such as the age?

    A column that restates the other, as a year of birth does an age, agrees with it without being an id.
    """
    ids = id_codes(table, name)
    # An id's rows mostly stand together. Scattered whole numbers are as likely a measurement, and need more proof.
    is_scattered = (ids.diff() != 0).sum() > 1.1 * distinct and table.frame[name].dtype.kind != "O"
    numbers = table.frame.iloc[:, :SEARCHED_COLUMNS].select_dtypes("number")
    numbers = numbers.drop(columns=[name, *table.config.outcome_columns], errors="ignore")
    others = pd.concat([time, numbers], axis=1, ignore_index=True)
    others = others[_may_agree(others, ids)].astype(float)
    agreeing, compared = _agreement(others, ids)
    shared = []
    for other in others.columns[(agreeing >= 0.9 * compared) & (compared > 2)]:
        shares = others[other].value_counts(normalize=True)
        by_chance = stats.binom.sf(agreeing[other] - 1, compared[other], (shares**2).sum())
        if len(shares) > 10 and by_chance < _CHANCE and not _restates(table, name, others[other]):
            shared.append(other)
    shares_time = 0 in shared
    if is_scattered:
        return shares_time and len(shared) > 1
    # Few and large groups that share another number are as likely hospitals.
    return shares_time or (bool(shared) and distinct > len(table) / 5)


def _may_agree(columns: pd.DataFrame, ids: pd.Series) -> pd.Index:
    """In a large table, a look at a sample of the ids rules out the columns that are nowhere near agreeing."""
    step = ids.max() // _SAMPLED_IDS
    if step < 2:
        return columns.columns
    # Ids are numbered as they come, so every so many could all be of one kind.
    chosen = np.random.default_rng(0).random(ids.max() + 1) < 1 / step
    sampled = ids[chosen[ids]]
    agreeing, compared = _agreement(columns.loc[sampled.index].astype(float), sampled)
    return columns.columns[(compared < _ENOUGH_IDS) | (agreeing > compared / 2)]


def _agreement(columns: pd.DataFrame, ids: pd.Series) -> tuple[pd.Series, pd.Series]:
    """For each column, the number of ids whose several rows all agree, and the number that have several."""
    by_id = columns.groupby(ids)
    is_compared = by_id.count() > 1
    return (is_compared & (by_id.min() == by_id.max())).sum(), is_compared.sum()


def _restates(table: Table[DataConfig], name: str, other: pd.Series) -> bool:
    column = table.frame[name]
    if column.dtype.kind == "O":
        labels = table.texts(name)
        numbers = readings(labels.cat.categories.tolist()).point
        column = pd.Series(np.append(numbers, np.nan)[labels.cat.codes], column.index)
    return abs(column.astype(float).rank().corr(other.rank())) > 0.8
