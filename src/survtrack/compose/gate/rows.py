"""Faults of single rows, which get no number."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from survtrack.core.blocks import in_block
from survtrack.core.errors import listed
from survtrack.core.training import OUTLIER_BOUND
from survtrack.prepare.columns import labels
from survtrack.prepare.preparer import Preparer
from survtrack.prepare.profile import Cells, Profile, input_places, lacking_share

# A row's number, and what is wrong with it.
Problems = Iterator[tuple[np.intp, str]]
_FEWEST_FOR_TYPICAL_GENE = 10
_MOST_VALUES_NAMED = 3
# The words by which each kind of problem is known, and what helps with it.
_FAR = "far outside training"
_FAR_GENES = "deviations from training"
_UNSEEN = "and training had"
_MISSING = "inputs are missing"
REMEDIES = {
    _FAR: "Correct a far value or leave it empty; if it is right, add --allow-shift.",
    _FAR_GENES: "For genes from another platform, give a whole cohort and add --standardise.",
    _UNSEEN: "Correct an unseen label, leave it empty, or name it with --missing.",
    _MISSING: "Supply more of the values that a row lacks.",
}


def remedy(problems: Iterable[str]) -> str:
    """What helps with the kinds of problem that are among these."""
    found = "\n".join(set(problems))
    return " ".join(advice for words, advice in REMEDIES.items() if words in found)


def far_values(cells: Cells, preparer: Preparer, profile: Profile) -> Problems:
    is_far = profile.is_far(cells.numbers)
    for row in np.flatnonzero(is_far.any(axis=1)):
        places = np.flatnonzero(is_far[row])
        each = [f"{preparer.numeric_[place]} is {cells.numbers[row, place]:.6g}" for place in places]
        yield row, f"{listed(each, _MOST_VALUES_NAMED)}, {_FAR}"


def far_genes(cells: Cells, preparer: Preparer, profile: Profile) -> Problems:
    in_use = input_places(preparer, profile.inputs)[1]
    blocks = preparer.numeric_blocks()
    usual = np.broadcast_to(profile.gene_distance, len(blocks))
    for (block, own), distance, most in zip(blocks.items(), cells.gene_distance.T, usual, strict=True):
        if block in in_use:
            has_many = np.count_nonzero(~np.isnan(cells.numbers[:, own]), axis=1) >= _FEWEST_FOR_TYPICAL_GENE
            for row in np.flatnonzero(distance > np.where(has_many, most, max(most, OUTLIER_BOUND))):
                yield row, f"the typical gene{in_block(block)} is {distance[row]:.3g} {_FAR_GENES}"


def unseen_labels(table: pd.DataFrame, preparer: Preparer, profile: Profile) -> Problems:
    for name, category in preparer.categories_.items():
        if name in profile.inputs and not category.has_pool and name not in profile.open_categories:
            own = labels(table[name])
            for row in np.flatnonzero(category.is_new(table[name])):
                yield row, f"{name} is {own[row]!r}, {_UNSEEN} {listed(category.labels)}"


def mostly_missing(cells: Cells, profile: Profile, waived: list[str]) -> Problems:
    """Columns that the user chose to do without count against no row, and nor does a whole block that a row lacks."""
    is_expected = ~pd.Index(profile.inputs).isin(waived)
    is_missing = cells.is_missing[:, is_expected]
    counts = is_missing.sum(axis=1)
    inputs = is_expected.sum()
    share = lacking_share(is_missing, cells.lacks_block[:, is_expected], profile.missing_shares[is_expected])
    is_lacking = share > profile.most_missing
    for row in np.flatnonzero((is_lacking | (counts == inputs)) & (counts > 0)):
        yield row, f"{counts[row]:,} of the model's {inputs:,} {_MISSING}"
