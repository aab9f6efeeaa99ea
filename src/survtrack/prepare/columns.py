"""A user's table as numbers and labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError, listed

MOST_LEVELS = 200


def as_frame(X: Any, names: Sequence[str] | None = None) -> pd.DataFrame:
    """A DataFrame with text column names. An array's columns take `names`, or else x0, x1, ..."""
    if not isinstance(X, pd.DataFrame):
        values = X if isinstance(X, np.ndarray) else np.array(X, dtype=object)
        if values.ndim != 2:
            raise InputError(f"X must have rows and columns, but has shape {values.shape}.")
        if names is not None and len(names) != values.shape[1]:
            raise InputError(f"X has {values.shape[1]} columns, but the model was fitted on {len(names)}.")
        return pd.DataFrame(values, columns=names or [f"x{j}" for j in range(values.shape[1])], copy=False)
    frame = X if X.columns.inferred_type == "string" else X.rename(columns=str)
    if frame.columns.has_duplicates:
        raise InputError(f"X repeats column {listed(frame.columns[frame.columns.duplicated()])}. Rename it.")
    return frame


def holds_numbers(frame: pd.DataFrame) -> np.ndarray:
    """For each column: is it a quantity? Categoricals and text are not, whatever their labels look like."""
    kinds = np.array([dtype.kind for dtype in frame.dtypes], dtype="U1")
    dates = frame.columns[np.isin(kinds, ["M", "m"])]
    if len(dates):
        raise InputError(f"Column {listed(dates)} holds dates or durations. Turn it into numbers, or drop it.")
    numeric = np.isin(kinds, list("biuf"))
    for j in np.flatnonzero(kinds == "O"):
        inferred = pd.api.types.infer_dtype(frame.iloc[:, j])
        numeric[j] = inferred in ("integer", "floating", "mixed-integer-float", "decimal", "boolean")
    return numeric


def numbers(frame: pd.DataFrame) -> Floats:
    """A fresh float matrix with NaN for what is missing."""
    try:
        values = frame.to_numpy(np.float64, copy=True, na_value=np.nan)
    except (TypeError, ValueError):
        values = np.column_stack([_column_numbers(frame[name]) for name in frame])
    infinite = np.isinf(values).any(axis=0)
    if infinite.any():
        raise InputError(f"Column {listed(frame.columns[infinite])} holds infinity. Make those cells missing.")
    return values


def labels(column: pd.Series) -> pd.Categorical:
    """Each value as text, and "" where it is missing. 2 and 2.0 get one label."""
    codes, distinct = pd.factorize(column)
    texts = [str(int(v)) if isinstance(v, float | np.floating) and v % 1 == 0 else str(v) for v in distinct]
    return pd.Categorical([*texts, ""])[codes]


def matched_labels(column: pd.Series, levels: list[str]) -> pd.Categorical:
    """`labels`, with any that differs from one of `levels` only in letter case or outer spaces spelled as it is."""
    found, spelling = labels(column), {level.strip().casefold(): level for level in reversed(levels)}
    matched = [text if text in levels else spelling.get(text.strip().casefold(), text) for text in found.categories]
    return pd.Categorical(matched)[found.codes]


def category_levels(column: pd.Series, missing_is_one: bool) -> list[str]:
    """The levels that occur, commonest first."""
    counts = labels(column).value_counts().sort_values(ascending=False, kind="stable")
    levels = [level for level in counts.index[counts > 0] if level or missing_is_one]
    if len(levels) > MOST_LEVELS:
        raise InputError(
            f"Column {column.name!r} has {len(levels)} different texts, and a category may have {MOST_LEVELS}. "
            "Drop it, or merge its levels."
        )
    return levels


def _column_numbers(column: pd.Series) -> Floats:
    parsed = pd.to_numeric(column.astype(object), errors="coerce")
    unreadable = np.flatnonzero(parsed.isna() & column.notna())
    if len(unreadable):
        raise InputError(
            f"Column {column.name!r} held numbers in training, but data row {unreadable[0] + 1} has "
            f"{column.iloc[unreadable[0]]!r}. Correct the cell or leave it empty."
        )
    return parsed.to_numpy(np.float64, na_value=np.nan)
