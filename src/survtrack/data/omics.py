"""Joining an omics matrix to a clinical table."""

import pandas as pd

from survtrack.core.arrays import Array
from survtrack.core.errors import InputError, listed
from survtrack.data.tables import read_table


def read_omics(source: str, ids: Array) -> pd.DataFrame:
    """The matrix's rows for those of `ids` that it has, indexed by their position in `ids`."""
    table = read_table(source, as_text=[0])
    samples, matrix = pd.Index(table.iloc[:, 0].astype(str)), table.iloc[:, 1:]
    if samples.has_duplicates:
        raise InputError(f"{source} repeats id {listed(samples[samples.duplicated()])}. Keep one row of each.")
    text = matrix.select_dtypes(exclude="number").columns
    if len(text):
        raise InputError(f"{source}: column {listed(text)} holds text. An omics matrix holds only numbers.")
    position = samples.get_indexer(ids)
    matched = (position >= 0).nonzero()[0]
    if not len(matched):
        raise InputError(
            f"No id in the first column of {source} ({listed(samples, 3)}) is among the table's "
            f"({listed(ids, 3)}). Give the table's id column with --id."
        )
    return pd.DataFrame(matrix.to_numpy(float)[position[matched]], index=matched, columns=matrix.columns)
