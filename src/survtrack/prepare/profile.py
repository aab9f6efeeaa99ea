"""What ordinary rows looked like in training."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from survtrack.core.arrays import Flags, Floats
from survtrack.core.stored import Storable
from survtrack.prepare.columns import labels
from survtrack.prepare.preparer import Preparer

# What all but this share of the training rows do is ordinary.
_UNUSUAL_SHARE = 0.005
# Without the training rows, a skewed column's range can only be guessed: so many robust deviations.
_GUESSED_REACH = 30.0
_GUESSED_GENE_DISTANCE = 3.0
_LEAST_GENE_DISTANCE = 2.0
# Fewer values show little of a column's tails, so its limits are wider.
_FEWEST_FOR_RANGE = 30


@dataclass(frozen=True, eq=False)
class Cells:
    """A table as a preparer reads it. `numbers` has its `numeric_` columns, and `is_missing` the model's inputs."""

    numbers: Floats
    is_missing: Flags
    # For each row, the median over its genes of the distance from training's centre, in robust deviations.
    gene_distance: Floats

    @classmethod
    def read(cls, preparer: Preparer, table: pd.DataFrame, inputs: list[str]) -> Self:
        numbers = preparer.unscaled(table)
        is_gene = preparer.is_omics_[: len(preparer.numeric_)]
        is_gap = np.isnan(numbers)
        if preparer.omics_missing == "undetected":
            genes = table.columns.intersection(preparer.omics)
            # Gaps mean zero only in a sample that was measured.
            is_gap |= table[genes].isna().to_numpy().all(axis=1, keepdims=True) & is_gene
        places = pd.Index(preparer.numeric_).get_indexer(inputs)
        is_missing = np.empty((len(table), len(inputs)), bool)
        is_missing[:, places >= 0] = is_gap[:, places[places >= 0]]
        for place in np.flatnonzero(places < 0):
            is_missing[:, place] = labels(table[inputs[place]]) == ""
        distances = np.abs(numbers[:, is_gene] - preparer.centre_[is_gene]) / preparer.scale_[is_gene]
        return cls(numbers, is_missing, np.nan_to_num(_row_medians(distances)))


@dataclass(frozen=True, eq=False)
class Profile(Storable):
    """`inputs` are the user's columns that the model reads, and `missing_shares` how often each had a gap.

    A value outside `low` and `high`, which follow the preparer's `numeric_`, is far from training. So is a row with
    over `most_missing` of its inputs missing, or with its genes beyond `gene_distance`.
    """

    inputs: list[str]
    missing_shares: Floats
    low: Floats
    high: Floats
    most_missing: float
    gene_distance: float

    @classmethod
    def learn(cls, preparer: Preparer, inputs: list[str], table: pd.DataFrame) -> Self:
        cells = Cells.read(preparer, table, inputs)
        low, high = np.full((2, len(preparer.numeric_)), [[-np.inf], [np.inf]])
        for place in _bounded_columns(preparer, inputs):
            low[place], high[place] = _limits(cells.numbers[:, place], preparer.scale_[place])
        shares = cells.is_missing.mean(axis=0)
        most_missing = np.quantile(lacking_share(cells.is_missing, shares), 1 - _UNUSUAL_SHARE, method="higher")
        gene_distance = 1.5 * np.quantile(cells.gene_distance, 1 - _UNUSUAL_SHARE)
        return cls(inputs, shares, low, high, max(most_missing, 0.5), max(gene_distance, _LEAST_GENE_DISTANCE))

    @classmethod
    def guess(cls, preparer: Preparer, inputs: list[str]) -> Self:
        """For a model that was saved without one."""
        reach = np.full(len(preparer.numeric_), np.inf)
        bounded = _bounded_columns(preparer, inputs)
        reach[bounded] = _GUESSED_REACH * preparer.scale_[bounded]
        low = preparer.centre_ - reach
        high = preparer.centre_ + reach
        return cls(inputs, np.zeros(len(inputs)), low, high, 0.5, _GUESSED_GENE_DISTANCE)


def lacking_share(is_missing: Flags, usual_shares: Floats) -> Floats:
    """How much of each row's inputs is missing. A column counts by how often it was filled in training."""
    weights = 1 - usual_shares
    return is_missing @ weights / (weights.sum() or 1.0)


def _bounded_columns(preparer: Preparer, inputs: list[str]) -> list[int]:
    """One gene's outlier is pulled in for every model, and so does no harm."""
    is_gene = preparer.is_omics_[: len(preparer.numeric_)]
    return np.flatnonzero(pd.Index(preparer.numeric_).isin(inputs) & ~is_gene).tolist()


def _limits(column: Floats, scale: float) -> tuple[float, float]:
    """The training range with each side's length added again, up to three times on a skewed column's long side."""
    values = column[~np.isnan(column)]
    least, median, most = np.quantile(values, [0, 0.5, 1])
    is_flag = (least, most) in ((0, 1), (1, 2)) and np.isin(values, (least, most)).all()
    if is_flag:
        return least - 0.5, most + 0.5
    sides = np.maximum([median - least, most - median], scale)
    below, above = sides * np.clip(sides / sides[::-1], 1, 3) * max(_FEWEST_FOR_RANGE / len(values), 1) ** 2
    # Round figures read better in a message, and do not give away the most extreme subject's value.
    step = 10 ** np.floor(np.log10(scale))
    return np.floor((least - below) / step) * step, np.ceil((most + above) / step) * step


def _row_medians(values: Floats) -> Floats:
    """Of what is not NaN. NumPy's own takes a slow path, and warns of an empty row."""
    if not values.size:
        return np.zeros(len(values))
    counts = np.count_nonzero(~np.isnan(values), axis=1)
    return np.sort(values, axis=1)[np.arange(len(values)), np.maximum(counts - 1, 0) // 2]
