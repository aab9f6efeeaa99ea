"""Genes from another platform, on the training platform's scale."""

import numpy as np
import pandas as pd

from survtrack.compose.gate.columns import FEWEST_FOR_MEDIAN
from survtrack.core.arrays import Floats
from survtrack.core.blocks import UNNAMED
from survtrack.core.errors import InputError
from survtrack.prepare.columns import numbers
from survtrack.prepare.counts import is_unlogged
from survtrack.prepare.preparer import Preparer
from survtrack.prepare.profile import guessed_limits, has_fractions


def standardised(table: pd.DataFrame, trained: Preparer, notes: list[str]) -> pd.DataFrame:
    """Each gene gets the median and spread that it had in training. No outcome is read."""
    if len(table) < FEWEST_FOR_MEDIAN:
        raise InputError(f"--standardise needs {FEWEST_FOR_MEDIAN} subjects or more, and there are {len(table)}.")
    from_counts = False
    for block, columns in trained.omics_blocks.items():
        present = table.columns.intersection(columns)
        genes = table[present].dropna(axis=1, how="all")
        if block != UNNAMED and not _needs_scaling(block, genes, trained):
            continue
        own = Preparer(omics=tuple(genes.columns), min_count=0).fit(genes)
        from_counts |= bool(own.normalisers_)
        table = pd.concat([table.drop(columns=present), _rescaled(own, genes, trained)], axis=1)
    first = "normalised from counts and " if from_counts else ""
    notes.append(
        f"Each gene is {first}standardised within this cohort, blind to the "
        "outcome. That removes any real difference in level between the cohorts too."
    )
    return table


def _needs_scaling(block: str, genes: pd.DataFrame, trained: Preparer) -> bool:
    """Calls, such as those of mutations or copy number, mean the same on every platform."""
    values = numbers(genes)
    are_calls = not has_fractions(values) and not is_unlogged(values) and block not in trained.normalisers_
    if are_calls or not pd.Index(trained.needed_).isin(genes.columns).any():
        return False
    measured = genes.notna().any(axis=1).sum()
    if measured < FEWEST_FOR_MEDIAN:
        raise InputError(f"--standardise needs {FEWEST_FOR_MEDIAN} subjects or more, and block {block} has {measured}.")
    return True


def _rescaled(own: Preparer, genes: pd.DataFrame, trained: Preparer) -> pd.DataFrame:
    scores = pd.DataFrame(_scores(own, genes), genes.index, own.names_)
    scores = scores.mask(genes[scores.columns].isna()).loc[:, scores.columns.isin(trained.numeric_)]
    places = pd.Index(trained.numeric_).get_indexer(scores.columns)
    return scores * trained.scale_[places] + trained.centre_[places]


def _scores(own: Preparer, genes: pd.DataFrame) -> Floats:
    """Outliers are pulled in, but a value that no gene comes near stays out, for the check of rows to find."""
    values = own.unscaled(genes)
    low, high = guessed_limits(own)
    is_absurd = (values < low.min(initial=np.inf)) | (values > high.max(initial=-np.inf))
    return np.where(is_absurd, (values - own.centre_) / own.scale_, own.transform(genes).values)
