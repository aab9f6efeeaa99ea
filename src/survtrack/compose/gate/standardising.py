"""Genes from another platform, on the training platform's scale."""

import numpy as np
import pandas as pd

from survtrack.compose.gate.columns import FEWEST_FOR_MEDIAN
from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError
from survtrack.prepare.preparer import Preparer
from survtrack.prepare.profile import guessed_limits


def standardised(table: pd.DataFrame, trained: Preparer, notes: list[str]) -> pd.DataFrame:
    """Each gene gets the median and spread that it had in training. No outcome is read."""
    if len(table) < FEWEST_FOR_MEDIAN:
        raise InputError(f"--standardise needs {FEWEST_FOR_MEDIAN} subjects or more, and there are {len(table)}.")
    present = table.columns.intersection(trained.omics)
    genes = table[present].dropna(axis=1, how="all")
    own = Preparer(omics=tuple(genes.columns), min_count=0).fit(genes)
    scores = pd.DataFrame(_scores(own, genes), table.index, own.names_)
    scores = scores.mask(genes[scores.columns].isna()).loc[:, scores.columns.isin(trained.numeric_)]
    places = pd.Index(trained.numeric_).get_indexer(scores.columns)
    from_counts = "" if own.log_counts_ is None else "normalised from counts and "
    notes.append(
        f"Each gene is {from_counts}standardised within this cohort, blind to the outcome. That removes any real "
        "difference in level between the cohorts too."
    )
    rescaled = scores * trained.scale_[places] + trained.centre_[places]
    return pd.concat([table.drop(columns=present), rescaled], axis=1)


def _scores(own: Preparer, genes: pd.DataFrame) -> Floats:
    """Outliers are pulled in, but a value that no gene comes near stays out, for the check of rows to find."""
    values = own.unscaled(genes)
    low, high = guessed_limits(own)
    is_absurd = (values < low.min(initial=np.inf)) | (values > high.max(initial=-np.inf))
    return np.where(is_absurd, (values - own.centre_) / own.scale_, own.transform(genes).values)
