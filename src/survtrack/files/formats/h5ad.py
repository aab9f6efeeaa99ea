"""AnnData's files: `X` as a matrix, and `obs` as a table."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from survtrack.core.errors import InputError, listed
from survtrack.files import limits


def read_h5ad(source: str, matrix: bool) -> pd.DataFrame:
    """Indexed by sample. Only the part that is asked for is read, so layers and embeddings cost nothing."""
    try:
        import h5py
        from anndata.io import read_elem
    except ImportError:
        raise InputError(f"Reading {source} needs AnnData. Install survtrack with its `anndata` extra.") from None

    with h5py.File(source) as file, warnings.catch_warnings():
        # It warns of files that its own earlier releases wrote.
        warnings.simplefilter("ignore")
        samples: Any = read_elem(file["obs"])
        if not matrix:
            is_taken = samples.index.name in samples.columns or "id" in samples.columns
            return samples.rename_axis("obs_names" if is_taken else samples.index.name or "id")
        features: Any = read_elem(file["var"])
        limits.check_shape(len(samples), len(features), source, matrix)
        if "X" not in file:
            layers = listed(file.get("layers", ())) or "none"
            raise InputError(f"{source} has no X. Save it with one of its layers ({layers}) as X.")
        stored: Any = read_elem(file["X"])
    values = stored.astype(np.float32, copy=False)
    dense = values.toarray() if sparse.issparse(values) else values
    return pd.DataFrame(dense, samples.index.rename(None), features.index, copy=False)
