"""Genes from another platform, on the training platform's scale."""

import pandas as pd

from survtrack.compose.gate.columns import FEWEST_FOR_MEDIAN
from survtrack.core.errors import InputError
from survtrack.prepare.preparer import Preparer


def standardised(table: pd.DataFrame, trained: Preparer, notes: list[str]) -> pd.DataFrame:
    """Each gene gets the median and spread that it had in training. No outcome is read."""
    if len(table) < FEWEST_FOR_MEDIAN:
        raise InputError(f"--standardise needs {FEWEST_FOR_MEDIAN} subjects or more, and there are {len(table)}.")
    present = table.columns.intersection(trained.omics)
    genes = table[present].dropna(axis=1, how="all")
    own = Preparer(omics=tuple(genes.columns), min_count=0).fit(genes)
    scores = pd.DataFrame(own.transform(genes).values, table.index, own.names_)
    scores = scores.mask(genes[scores.columns].isna()).loc[:, scores.columns.isin(trained.numeric_)]
    places = pd.Index(trained.numeric_).get_indexer(scores.columns)
    from_counts = "" if own.log_counts_ is None else "normalised from counts and "
    notes.append(
        f"Each gene is {from_counts}standardised within this cohort, blind to the outcome. That removes any real "
        "difference in level between the cohorts too."
    )
    rescaled = scores * trained.scale_[places] + trained.centre_[places]
    return pd.concat([table.drop(columns=present), rescaled], axis=1)
