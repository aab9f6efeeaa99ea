"""A matrix the right way round, with one name for each feature, ready to be joined to subjects."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.omics.barcodes import NORMAL_TYPES, sample_types
from survtrack.cohort.omics.matching import match
from survtrack.core.arrays import Array, Integers
from survtrack.core.errors import InputError, listed
from survtrack.files.cells.numbers import readings
from survtrack.files.matrix import Matrix, read_matrix

# Fewer than the spellings of a missing value, since UNK is a gene.
_NO_NAME = ("", "na", "nan", "n/a", "null", "?", ".", "-", "--", "---", "total")


@dataclass(frozen=True, eq=False)
class Omics:
    """`values` has a row for each of `samples`. `columns` gives the position in it of each feature, by name."""

    values: Array
    samples: list[str]
    columns: pd.Series
    config: DataConfig
    gaps_are_zero: bool = False

    def rows_of(self, ids: Array) -> Integers:
        return match(ids, self.samples, self.config.sample_types)

    def take(self, rows: Integers, names: pd.Index) -> pd.DataFrame:
        columns = (self.columns if names.equals(self.columns.index) else self.columns[names]).to_numpy()
        taken = np.empty((len(columns), len(rows)), np.float32)
        step = 2**18 // max(len(rows), 1) + 1
        for start in range(0, len(columns), step):
            part = taken[start : start + step]
            part[:] = self.values.T[columns[start : start + step]].take(rows, axis=1)
            if self.config.missing:
                part[np.isin(part, readings(self.config.missing).point.astype(np.float32))] = np.nan
            if self.gaps_are_zero:
                part[np.isnan(part)] = 0
        return pd.DataFrame(taken.T, columns=names, copy=False)


def read_omics(config: DataConfig, ids: Array, notes: list[str]) -> Omics:
    """The samples are on whichever side of the matrix the `ids` are."""
    source = str(config.omics)
    matrix = read_matrix(source, config)
    if not matrix.values.size:
        raise InputError(f"{source} has no numbers below its header. A matrix has labels down its side and its top.")
    down = _samples_are_rows(matrix, ids, config)
    samples, names = (matrix.side[0], matrix.header) if down else (matrix.header, _row_names(matrix))
    if down and any(matrix.side_names[1:]):
        notes.append(f"Columns of the matrix that hold no measurements are left out: {listed(matrix.side_names[1:])}.")
    used = pd.Index(samples)[np.unique((rows := match(ids, samples, config.sample_types))[rows >= 0])]
    if len(twice := used.intersection(pd.Index(samples)[pd.Index(samples).duplicated()])):
        raise InputError(f"{source} repeats sample {listed(twice)}. Keep one of each.")
    omics = Omics(matrix.values if down else matrix.values.T, samples, _distinct(names, config, notes), config)
    normal = int(sample_types(pd.Series(samples).drop(rows, errors="ignore")).isin(NORMAL_TYPES).sum())
    notes.append(
        f"The matrix has {len(samples):,} samples, in its {'rows' if down else 'columns'}, and {len(used):,} of them "
        f"match a subject" + (f"; {normal:,} are normal tissue, which is left out." if normal else ".")
    )
    return replace(omics, gaps_are_zero=_gaps_mean_undetected(omics, notes))


def _samples_are_rows(matrix: Matrix, ids: Array, config: DataConfig) -> bool:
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
        raise InputError(f"{config.omics} holds one sample's counts. Give a matrix with a column for each sample.")
    if any(sample_types(pd.Series(labels)).isin(NORMAL_TYPES).all() for labels in sides):
        raise InputError(f"{config.omics} holds only normal tissue. Give the tumours' matrix, or --sample-types 11.")
    raise InputError(
        f"No label of {config.omics}, in its first column ({listed(sides[0], 3)}) or header ({listed(sides[1], 3)}), "
        f"is among the table's ids ({listed(ids, 3)}). Give the table's id column with --id."
    )


def _row_names(matrix: Matrix) -> list[str]:
    """A feature with no symbol is called by its second label, such as its Entrez id."""
    if len(matrix.side) == 1:
        return matrix.side[0]
    return [
        f"{matrix.side_names[1]} {other}" if name.casefold() in _NO_NAME and other.casefold() not in _NO_NAME else name
        for name, other in zip(*matrix.side[:2], strict=True)
    ]


def _distinct(names: list[str], config: DataConfig, notes: list[str]) -> pd.Series:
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
        raise InputError(f"{config.omics} does not name its features. Add a column of gene symbols or the like.")
    for other in config.shared_with:
        matrix = read_matrix(other, config)
        columns = columns[columns.index.isin([*matrix.header, *_row_names(matrix)])]
        if columns.empty:
            raise InputError(f"{config.omics} shares no feature with {other}. Name their genes in the same way.")
    if config.shared_with:
        notes.append(f"Of {len(names):,} features, the {len(columns):,} that the other matrices share are kept.")
    return columns


def _gaps_mean_undetected(omics: Omics, notes: list[str]) -> bool:
    """They do if no value is zero or less, and the features with many gaps are those with low values."""
    values = omics.values[:: len(omics.values) // 300 + 1, :: omics.values.shape[1] // 3000 + 1]
    gaps = np.isnan(values)
    told = omics.config.omics_missing
    if not gaps.any():
        return told == "undetected"
    share = gaps.mean()
    counts = (~gaps).sum(axis=0)
    features = pd.DataFrame({"gaps": gaps.mean(axis=0), "level": np.nansum(values, axis=0) / np.maximum(counts, 1)})
    seems_so = share > 0.05 and not (values <= 0).any() and features[counts > 0].corr("spearman").iat[0, 1] < -0.5
    undetected = told == "undetected" if told else bool(seems_so)
    if undetected and (values < 0).any():
        raise InputError(f"{omics.config.omics} has negative values, so a gap cannot mean 0. Check --omics-missing.")
    meaning = "undetected, and are read as 0" if undetected else "unknown, and are imputed within each fold"
    notes.append(f"Gaps in the matrix ({share:.0%} of cells) are taken to mean {meaning}. --omics-missing overrides.")
    return undetected
