"""Faults of a whole column, which refuse the table: its other rows would be wrong too, and might look right."""

import numpy as np
import pandas as pd

from survtrack.core.arrays import Flags, Floats
from survtrack.core.errors import InputError, listed
from survtrack.prepare.columns import labels
from survtrack.prepare.preparer import Preparer
from survtrack.prepare.profile import Cells, Profile
from survtrack.prepare.scaling import robust_centre_and_scale

PLATFORM_REMEDY = (
    "If it comes from another platform, add --standardise, which scales each gene within the table. If the "
    "subjects really differ so, add --allow-shift."
)
_UNIT_REMEDY = (
    "Convert its unit or coding, or name a code for missing with --missing. If the subjects really differ so, "
    "add --allow-shift."
)
# Fewer rows have no median or spread to speak of, and are judged one by one.
FEWEST_FOR_MEDIAN = 10
FEWEST_FOR_SPREAD = 20
# In training deviations, and as a ratio of them: for the typical gene, and for any one column.
_GENE_SHIFT = 1.0
_GENE_SPREAD = 2.5
_COLUMN_SHIFT = 3.0
_COLUMN_SPREAD = 5.0
# Among many genes, a few that have moved change little.
_SHIFTED_GENE_SHARE = 0.05
_FEWEST_ALIKE = 5
_LEAST_RATE = 0.2
_BY_CHANCE = 1e-3


def empty_inputs(cells: Cells, profile: Profile) -> list[str]:
    """Those with no value, in more rows than their gaps in training would explain."""
    is_empty = cells.is_missing.all(axis=0)
    chance = np.maximum(profile.missing_shares, _LEAST_RATE) ** len(cells.is_missing)
    return [profile.inputs[place] for place in np.flatnonzero(is_empty & (chance < _BY_CHANCE))]


def refuse_recoded(table: pd.DataFrame, preparer: Preparer, profile: Profile) -> None:
    for name in preparer.categories_.keys() & set(profile.inputs):
        category = preparer.categories_[name]
        own = labels(table[name])
        is_filled = own != ""
        if is_filled.sum() < _FEWEST_ALIKE or not category.is_new(table[name])[is_filled].all():
            continue
        if category.new_label_chance ** is_filled.sum() < _BY_CHANCE:
            raise InputError(
                f"Column {name!r} holds {listed(sorted(set(own[is_filled])))}, and in training "
                f"{listed(category.labels)}. They share no level: recode this table's."
            )


def refuse_shifted(cells: Cells, preparer: Preparer, profile: Profile) -> None:
    if len(cells.numbers) < 2:
        return
    is_gene = preparer.is_omics_[: len(preparer.numeric_)]
    is_input = pd.Index(preparer.numeric_).isin(profile.inputs)
    counts = np.count_nonzero(~np.isnan(cells.numbers), axis=0)
    centre, scale = robust_centre_and_scale(cells.numbers)
    shift = np.abs(centre - preparer.centre_) / preparer.scale_
    spread = scale / preparer.scale_
    measured_genes = is_gene & (counts >= FEWEST_FOR_MEDIAN) & (scale > 0)
    if (is_gene & is_input).any() and measured_genes.any():
        _refuse_other_platform(shift[measured_genes], spread[measured_genes])

    has_moved = (shift > _COLUMN_SHIFT) & (counts >= FEWEST_FOR_MEDIAN)
    # A smaller unit shrinks the median with the spread. A subgroup of like subjects shrinks the spread alone.
    is_nearer_zero = np.abs(centre) < np.maximum(np.abs(preparer.centre_), preparer.scale_) / _COLUMN_SPREAD
    has_shrunk = (spread > 0) & (spread < 1 / _COLUMN_SPREAD) & is_nearer_zero & (counts >= FEWEST_FOR_SPREAD)
    is_shifted = is_input & (has_moved | (has_shrunk & ~is_gene) | _is_often_far(cells, profile, counts))
    if (is_shifted & is_gene).sum() < _SHIFTED_GENE_SHARE * (is_input & is_gene).sum():
        is_shifted &= ~is_gene
    for place in np.flatnonzero(is_shifted):
        values = cells.numbers[:, place]
        raise InputError(
            f"Column {preparer.numeric_[place]!r} is shifted: it runs from {np.nanmin(values):.4g} to "
            f"{np.nanmax(values):.4g}, with a median of {centre[place]:.4g} and a spread of {scale[place]:.3g}, "
            f"against {preparer.centre_[place]:.4g} and {preparer.scale_[place]:.3g} in training. "
            + (PLATFORM_REMEDY if is_gene[place] else _UNIT_REMEDY)
        )


def refuse_one_sided(risks: Floats, training_median: float) -> None:
    """Small shifts in many genes can add up, although none stands out."""
    if (risks > training_median).all() or (risks < training_median).all():
        high = np.count_nonzero(risks > training_median)
        raise InputError(f"The training cut-off calls {high:,} of {len(risks):,} subjects high-risk. {PLATFORM_REMEDY}")


def _is_often_far(cells: Cells, profile: Profile, counts: np.ndarray) -> Flags:
    """All of three or more values, or five and a tenth of them."""
    far = np.count_nonzero((cells.numbers < profile.low) | (cells.numbers > profile.high), axis=0)
    return ((far == counts) & (far >= 3)) | (far >= np.maximum(counts / 10, _FEWEST_ALIKE))


def _refuse_other_platform(shifts: Floats, spreads: Floats) -> None:
    shift = np.median(shifts)
    spread = np.median(spreads)
    if shift > _GENE_SHIFT or not 1 / _GENE_SPREAD < spread < _GENE_SPREAD:
        raise InputError(
            f"The omics are on another scale: the typical gene's median is {shift:.3g} training deviations away, "
            f"and its spread is {spread:.3g} times as wide. {PLATFORM_REMEDY}"
        )
