"""Faults of single rows, which get no number."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from survtrack.core.errors import listed
from survtrack.core.training import OUTLIER_BOUND
from survtrack.prepare.columns import labels
from survtrack.prepare.preparer import Preparer
from survtrack.prepare.profile import Cells, Profile, lacking_share

# A row's number, and what is wrong with it.
Problems = Iterator[tuple[np.intp, str]]
_FEWEST_FOR_TYPICAL_GENE = 10


def far_values(cells: Cells, preparer: Preparer, profile: Profile) -> Problems:
    is_far = (cells.numbers < profile.low) | (cells.numbers > profile.high)
    for row, place in zip(*np.nonzero(is_far), strict=True):
        name = preparer.numeric_[place]
        value = cells.numbers[row, place]
        yield row, f"{name} is {value:.6g}, far outside training"


def far_genes(cells: Cells, preparer: Preparer, profile: Profile) -> Problems:
    if set(preparer.omics).isdisjoint(profile.inputs):
        return
    genes = cells.numbers[:, preparer.is_omics_[: len(preparer.numeric_)]]
    has_many = np.count_nonzero(~np.isnan(genes), axis=1) >= _FEWEST_FOR_TYPICAL_GENE
    limit = np.where(has_many, profile.gene_distance, max(profile.gene_distance, OUTLIER_BOUND))
    for row in np.flatnonzero(cells.gene_distance > limit):
        yield row, f"the typical gene is {cells.gene_distance[row]:.3g} deviations from training"


def unseen_labels(table: pd.DataFrame, preparer: Preparer, profile: Profile) -> Problems:
    for name, category in preparer.categories_.items():
        if name in profile.inputs and not category.has_pool:
            own = labels(table[name])
            for row in np.flatnonzero(category.is_new(table[name])):
                yield row, f"{name} is {own[row]!r}, and training had {listed(category.labels)}"


def mostly_missing(cells: Cells, profile: Profile, waived: list[str]) -> Problems:
    """Columns that the user chose to do without count against no row."""
    is_expected = ~pd.Index(profile.inputs).isin(waived)
    is_missing = cells.is_missing[:, is_expected]
    counts = is_missing.sum(axis=1)
    inputs = is_expected.sum()
    is_lacking = lacking_share(is_missing, profile.missing_shares[is_expected]) > profile.most_missing
    for row in np.flatnonzero((is_lacking | (counts == inputs)) & (counts > 0)):
        yield row, f"{counts[row]:,} of the model's {inputs:,} inputs are missing"
