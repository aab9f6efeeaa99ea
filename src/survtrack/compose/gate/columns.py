"""Faults of a whole column, which refuse the table: its other rows would be wrong too, and might look right."""

from itertools import compress

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from survtrack.core.arrays import Flags, Floats
from survtrack.core.blocks import in_block
from survtrack.core.errors import InputError, listed
from survtrack.prepare.columns import labels
from survtrack.prepare.preparer import Preparer
from survtrack.prepare.profile import MARKS, Cells, Profile, has_fractions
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
# Among measured amounts, no subgroup is narrower by so much. Percentages given as shares are.
_NARROWEST_SUBGROUP = 50.0
# A long tail ends so many times above the median. Another unit moves both by one factor, give or take so much.
_LONG_TAIL = 2.5
_SAME_FACTOR = 1.5
# Of a column's values, so many may be odd before the column is at fault.
_ODD_SHARE = 0.1
# Among many genes, a few that have moved change little.
_SHIFTED_GENE_SHARE = 0.05
_FEWEST_ALIKE = 5
_LEAST_RATE = 0.2
_BY_CHANCE = 1e-3


def empty_inputs(cells: Cells, profile: Profile) -> list[str]:
    """Those with no value, in more rows than their gaps in training would explain."""
    if profile.is_guessed:
        return []
    is_empty = cells.is_missing.all(axis=0)
    chance = np.maximum(profile.missing_shares, _LEAST_RATE) ** len(cells.is_missing)
    return [profile.inputs[place] for place in np.flatnonzero(is_empty & (chance < _BY_CHANCE))]


def refuse_recoded(table: pd.DataFrame, preparer: Preparer, profile: Profile, allow_shift: bool) -> None:
    for name, category in preparer.categories_.items():
        if name not in profile.inputs:
            continue
        own = labels(table[name])
        is_filled = own != ""
        is_new = category.is_new(table[name]) & is_filled
        filled = int(is_filled.sum())
        new = int(is_new.sum())
        if new < _FEWEST_ALIKE:
            continue
        chance = category.new_label_chance
        fact = f"Column {name!r} holds {listed(sorted(set(own[is_new])))}, and in training {listed(category.labels)}."
        if new == filled and chance**filled < _BY_CHANCE:
            raise InputError(f"{fact} They share no level: recode this table's.")
        tolerated = min(2 * chance + _ODD_SHARE, (1 + chance) / 2)
        if not allow_shift and bdtrc(new - 1, filled, tolerated) < _BY_CHANCE:
            raise InputError(
                f"{fact} Such labels fill {new:,} of {filled:,} cells: recode them, or name a code for missing with "
                "--missing. If they really are new, add --allow-shift."
            )


def refuse_shifted(cells: Cells, preparer: Preparer, profile: Profile, notes: list[str]) -> None:
    """What may be a subgroup of subjects like training's only gets a note."""
    if len(cells.numbers) < 2:
        return
    is_gene = preparer.is_omics_[: len(preparer.numeric_)]
    is_input = pd.Index(preparer.numeric_).isin(profile.inputs)
    counts = np.count_nonzero(~np.isnan(cells.numbers), axis=0)
    centre, scale = robust_centre_and_scale(cells.numbers)
    shift = np.abs(centre - preparer.centre_) / preparer.scale_
    spread = scale / preparer.scale_
    blocks = preparer.numeric_blocks()
    for block, own in blocks.items():
        measured = own & (counts >= FEWEST_FOR_MEDIAN) & (scale > 0)
        if (own & is_input).any() and measured.any():
            _refuse_other_platform(block, shift[measured], spread[measured])

    has_moved = (shift > _COLUMN_SHIFT) & (counts >= FEWEST_FOR_MEDIAN)
    # A smaller unit shrinks the median with the spread. A subgroup of like subjects shrinks the spread alone.
    is_nearer_zero = np.abs(centre) < np.maximum(np.abs(preparer.centre_), preparer.scale_) / _COLUMN_SPREAD
    has_shrunk = (spread > 0) & (spread < 1 / _COLUMN_SPREAD) & is_nearer_zero & (counts >= FEWEST_FOR_SPREAD)
    differs = is_input & (has_moved | (has_shrunk & ~is_gene))
    is_subgroup = np.zeros_like(differs)
    is_outside = profile.is_outside_range(cells.numbers)
    outside = is_outside.sum(axis=0)
    is_within = outside <= np.ceil(_ODD_SHARE * counts)
    for place in np.flatnonzero(differs & is_within & ~is_gene):
        is_subgroup[place] = not _has_other_unit(cells.numbers[:, place], spread[place], profile, place)
    is_placeholder = (scale == 0) & (outside >= FEWEST_FOR_SPREAD)
    is_shifted = (differs & ~is_subgroup) | is_placeholder | _is_often_far(cells, profile, counts)
    for own in blocks.values():
        if (is_shifted & own).sum() < _SHIFTED_GENE_SHARE * (is_input & own).sum():
            is_shifted &= ~own
    for place in np.flatnonzero(is_shifted):
        values = cells.numbers[:, place]
        raise InputError(
            f"Column {preparer.numeric_[place]!r} is shifted: it runs from {np.nanmin(values):.4g} to "
            f"{np.nanmax(values):.4g}, with a median of {centre[place]:.4g} and a spread of {scale[place]:.3g}, "
            f"against {preparer.centre_[place]:.4g} and {preparer.scale_[place]:.3g} in training. "
            + (PLATFORM_REMEDY if is_gene[place] else _UNIT_REMEDY)
        )
    if is_subgroup.any():
        names = listed(compress(preparer.numeric_, is_subgroup))
        notes.append(
            f"These subjects cover only a part of the training range of {names}. "
            "They are taken as a subgroup: check that the unit is the same."
        )


def refuse_one_sided(risks: Floats, training_median: float) -> None:
    """Small shifts in many genes can add up, although none stands out."""
    if (risks > training_median).all() or (risks < training_median).all():
        high = np.count_nonzero(risks > training_median)
        raise InputError(f"The training cut-off calls {high:,} of {len(risks):,} subjects high-risk. {PLATFORM_REMEDY}")


def _has_other_unit(column: Floats, spread: float, profile: Profile, place: np.intp) -> bool:
    """Within the training range, a unit shows in fractions of what was whole, or in a long tail that keeps its shape.

    A subgroup that is chosen by its values has the tail cut off.
    """
    values = column[~np.isnan(column)]
    if profile.is_guessed:
        return False
    if has_fractions(values) and spread < 1 / (_COLUMN_SPREAD if profile.is_whole[place] else _NARROWEST_SUBGROUP):
        return True
    trained = profile.marks[1:-1, place]
    if not 0 < _LONG_TAIL * trained[0] < trained[-1]:
        return False
    factors = np.quantile(values, MARKS[1:-1]) / trained
    is_rescaled = factors.max() < 1 / _COLUMN_SPREAD or factors.min() > _COLUMN_SPREAD
    return bool(is_rescaled and factors.max() < _SAME_FACTOR * factors.min())


def _is_often_far(cells: Cells, profile: Profile, counts: np.ndarray) -> Flags:
    """All of three or more values, or five and a tenth of them."""
    far = np.count_nonzero(profile.is_far(cells.numbers), axis=0)
    return ((far == counts) & (far >= 3)) | (far >= np.maximum(_ODD_SHARE * counts, _FEWEST_ALIKE))


def _refuse_other_platform(block: str, shifts: Floats, spreads: Floats) -> None:
    shift = np.median(shifts)
    spread = np.median(spreads)
    if shift > _GENE_SHIFT or not 1 / _GENE_SPREAD < spread < _GENE_SPREAD:
        raise InputError(
            f"The omics{in_block(block)} are on another scale: the typical gene's median is {shift:.3g} training "
            f"deviations away, and its spread is {spread:.3g} times as wide. {PLATFORM_REMEDY}"
        )
