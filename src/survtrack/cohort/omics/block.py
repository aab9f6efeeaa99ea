"""A matrix the right way round, with one name for each feature, ready to be joined to subjects."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.omics.barcodes import NORMAL_TYPES, sample_types
from survtrack.cohort.omics.matching import match
from survtrack.core.arrays import Array, Flags, Integers
from survtrack.core.blocks import UNNAMED, of_block
from survtrack.core.errors import InputError, listed
from survtrack.files.cells.numbers import readings
from survtrack.files.gene_ids import read_symbols, symbols_of, unversioned
from survtrack.files.matrix import Matrix, read_matrix

# Fewer than the spellings of a missing value, since UNK is a gene.
_NO_NAME = ("", "na", "nan", "n/a", "null", "?", ".", "-", "--", "---", "total")


class NoMatchError(InputError):
    """No sample of a matrix is a subject's. `labels` are those of both its sides."""

    def __init__(self, message: str, labels: list[str]) -> None:
        super().__init__(message)
        self.labels = labels


@dataclass(frozen=True, eq=False)
class Block:
    """`values` has a row for each of `samples`. `columns` gives the position in it of each feature, by name."""

    name: str
    values: Array
    samples: list[str]
    columns: pd.Series
    config: DataConfig
    gaps_are_zero: bool = False

    @classmethod
    def of_nobody(cls, name: str, features: list[str], config: DataConfig) -> Self:
        columns = pd.Series(0, pd.Index(features, dtype=str).unique())
        return cls(name, np.full((1, 1), np.nan, np.float32), [""], columns, config)

    @cached_property
    def is_measured(self) -> Flags:
        """Some exports list every subject, and leave empty those who were not measured."""
        return ~np.isnan(self.values).all(axis=1)

    def rows_of(self, ids: Array) -> Integers:
        """Each subject's row, or -1."""
        rows = match(ids, self.samples, self.config.sample_types)
        return rows if self.name == UNNAMED else np.where(self.is_measured[rows], rows, -1)

    def is_ready_as(self, rows: Integers, columns: Integers) -> bool:
        """Whether `fill` would only copy `values`, as it would for a file that lists the subjects in their order."""
        if self.config.missing or self.gaps_are_zero or not self.values.flags.f_contiguous:
            return False
        n_rows, n_columns = self.values.shape
        return np.array_equal(rows, np.arange(n_rows)) and np.array_equal(columns, np.arange(n_columns))

    def fill(self, out: Array, places: Integers, rows: Integers, columns: Integers) -> None:
        """Puts the features at `columns` into `out[places]`, a few at a time. A row of -1 gives gaps."""
        step = 2**18 // max(len(rows), 1) + 1
        for start in range(0, len(columns), step):
            part = self.values.T[columns[start : start + step]].take(rows, axis=1)
            if self.config.missing:
                part[np.isin(part, readings(self.config.missing).point.astype(np.float32))] = np.nan
            if self.gaps_are_zero:
                part[np.isnan(part)] = 0
            part[:, rows < 0] = np.nan
            out[places[start : start + step]] = part


def read_block(name: str, source: str, config: DataConfig, ids: Array, notes: list[str]) -> Block:
    """The samples are on whichever side of the matrix the `ids` are."""
    matrix = read_matrix(source, config)
    if not matrix.values.size:
        raise InputError(f"{source} has no numbers below its header. A matrix has labels down its side and its top.")
    down = _samples_are_rows(matrix, source, ids, config)
    samples, names = (matrix.side[0], matrix.header) if down else (matrix.header, _row_names(matrix))
    if down and any(matrix.side_names[1:]):
        notes.append(f"Columns of the matrix that hold no measurements are left out: {listed(matrix.side_names[1:])}.")
    used = pd.Index(samples)[np.unique((rows := match(ids, samples, config.sample_types))[rows >= 0])]
    if len(twice := used.intersection(pd.Index(samples)[pd.Index(samples).duplicated()])):
        raise InputError(f"{source} repeats sample {listed(twice)}. Keep one of each.")
    block = Block(name, matrix.values if down else matrix.values.T, samples, _distinct(names, source, notes), config)
    normal = int(sample_types(pd.Series(samples).drop(rows, errors="ignore")).isin(NORMAL_TYPES).sum())
    notes.append(
        f"The matrix has {len(samples):,} samples, in its {'rows' if down else 'columns'}, and {len(used):,} of them "
        f"match a subject" + (f"; {normal:,} are normal tissue, which is left out." if normal else ".")
    )
    block = replace(block, gaps_are_zero=_gaps_mean_undetected(block, source, notes))
    symbols = pd.Series(dtype=str)
    if table := of_block(config.symbols, name, None):
        symbols = read_symbols(table, block.columns.index)
        block = _under_symbols(block, symbols, notes)
    return _shared(block, source, symbols, notes)


def _samples_are_rows(matrix: Matrix, source: str, ids: Array, config: DataConfig) -> bool:
    """Numbered subjects may match some numbered genes too, so the side that matches more completely wins."""
    sides = matrix.side[0], matrix.header
    fits: list[float] = []
    for labels in sorted(sides, key=len):
        # A side cannot win against one that matches all its labels and at least as many ids.
        is_settled = fits and fits[0] >= len(ids) ** 2 / len(labels)
        found = () if is_settled else np.setdiff1d(match(ids, labels, config.sample_types), -1)
        fits.append(len(found) ** 2 / len(labels))
    if any(fits):
        return (fits[0] >= fits[1]) == (len(sides[0]) <= len(sides[1]))
    if len(matrix.header) == 1 and readings(matrix.header).is_number[0]:
        raise InputError(f"{source} holds one sample's counts. Give a matrix with a column for each sample.")
    if any(sample_types(pd.Series(labels)).isin(NORMAL_TYPES).all() for labels in sides):
        raise InputError(f"{source} holds only normal tissue. Give the tumours' matrix, or --sample-types 11.")
    raise NoMatchError(
        f"No label of {source}, in its first column ({listed(sides[0], 3)}) or header ({listed(sides[1], 3)}), "
        f"is among the table's ids ({listed(ids, 3)}). Give the table's id column with --id.",
        [*matrix.header, *_row_names(matrix)],
    )


def _row_names(matrix: Matrix) -> list[str]:
    """A feature with no symbol is called by its second label, such as its Entrez id."""
    if len(matrix.side) == 1:
        return matrix.side[0]
    return [
        f"{matrix.side_names[1]} {other}" if name.casefold() in _NO_NAME and other.casefold() not in _NO_NAME else name
        for name, other in zip(*matrix.side[:2], strict=True)
    ]


def _distinct(names: list[str], source: str, notes: list[str]) -> pd.Series:
    columns = pd.Series(np.arange(len(names)), pd.Index(names, dtype=str))
    # HTSeq ends a file with totals such as __no_feature.
    unnamed = columns.index.str.lower().isin(_NO_NAME) | columns.index.str.startswith("__")
    repeated = columns.index.duplicated() & ~unnamed
    if unnamed.any():
        notes.append(f"Features of the matrix with no name, which are left out: {unnamed.sum():,}.")
    if repeated.any():
        notes.append(f"Features of the matrix whose name is repeated, of which the first is kept: {repeated.sum():,}.")
    columns = columns[~unnamed & ~repeated]
    if columns.empty:
        raise InputError(f"{source} does not name its features. Add a column of gene symbols or the like.")
    return columns


def _under_symbols(block: Block, symbols: pd.Series, notes: list[str]) -> Block:
    """Features of one symbol become one. Each sample is merged on its own, so that a new one is treated alike."""
    ids = block.columns.index
    names = symbols_of(ids, symbols)
    rows = np.arange(len(block.samples))
    if block.name != UNNAMED:
        rows[~block.is_measured] = -1
    values = np.empty((len(ids), len(rows)), np.float32)
    block.fill(values, np.arange(len(ids)), rows, block.columns.to_numpy())
    are_counts = not ((values < 0) | (np.floor(values) < values)).any()
    by_symbol = pd.DataFrame(values, copy=False).groupby(names, sort=False)
    merged = by_symbol.sum(min_count=1) if are_counts else by_symbol.mean()
    named = int((names != ids).sum())
    note = f"Of {len(ids):,} features, {named:,} get a symbol, and any others keep their ids."
    if len(merged) < len(ids):
        note += f" Those that share a symbol are {'added up' if are_counts else 'averaged'}, leaving {len(merged):,}."
    notes.append(note)
    # Codes for missing are gaps by now, and a total may equal one by chance.
    config = block.config.model_copy(update={"missing": []})
    columns = pd.Series(np.arange(len(merged)), merged.index)
    return replace(block, values=merged.to_numpy(np.float32).T, columns=columns, config=config)


def _shared(block: Block, source: str, symbols: pd.Series, notes: list[str]) -> Block:
    columns = block.columns
    others: list[str] = of_block(block.config.shared_with, block.name, [])
    for other in others:
        matrix = read_matrix(other, block.config)
        theirs = symbols_of(pd.Index([*matrix.header, *_row_names(matrix)], dtype=str), symbols)
        columns = columns[unversioned(columns.index).isin(unversioned(theirs))]
        if columns.empty:
            raise InputError(f"{source} shares no feature with {other}. Name their genes in the same way.")
    if others:
        count = len(block.columns)
        notes.append(f"Of {count:,} features, the {len(columns):,} that the other matrices share are kept.")
    return replace(block, columns=columns)


def _gaps_mean_undetected(block: Block, source: str, notes: list[str]) -> bool:
    """They do if no value is zero or less, and the features with many gaps are those with low values."""
    values = block.values[:: len(block.values) // 300 + 1, :: block.values.shape[1] // 3000 + 1]
    if block.name != UNNAMED:
        values = values[~np.isnan(values).all(axis=1)]
    gaps = np.isnan(values)
    told = of_block(block.config.omics_missing, block.name, None)
    if not gaps.any():
        return told == "undetected"
    share = gaps.mean()
    counts = (~gaps).sum(axis=0)
    features = pd.DataFrame({"gaps": gaps.mean(axis=0), "level": np.nansum(values, axis=0) / np.maximum(counts, 1)})
    seems_so = share > 0.05 and not (values <= 0).any() and features[counts > 0].corr("spearman").iat[0, 1] < -0.5
    undetected = told == "undetected" if told else bool(seems_so)
    if undetected and (values < 0).any():
        raise InputError(f"{source} has negative values, so a gap cannot mean 0. Check --omics-missing.")
    meaning = "undetected, and are read as 0" if undetected else "unknown, and are imputed within each fold"
    notes.append(f"Gaps in the matrix ({share:.0%} of cells) are taken to mean {meaning}. --omics-missing overrides.")
    return undetected
