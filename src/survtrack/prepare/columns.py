"""A user's table as numbers and labels."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from survtrack.core.arrays import Array, Floats, Integers
from survtrack.core.errors import InputError, listed
from survtrack.core.privacy import FEWEST_SUBJECTS, RARE, count_subjects

MISSING = -1
UNSEEN = -2
_INFERRED_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")


def as_frame(X: Any, names: Sequence[str] | None = None, reader: str = "the model") -> pd.DataFrame:
    """A DataFrame with text column names. Only a table without names takes `names`, or else x0, x1, ..."""
    frame = _with_names(X)
    if frame is None:
        return _unnamed(X, names, reader)
    if frame.columns.inferred_type != "string":
        frame = frame.rename(columns=str)
    if frame.columns.has_duplicates:
        raise InputError(f"X repeats column {listed(frame.columns[frame.columns.duplicated()])}. Rename it.")
    return frame


def _unnamed(X: Any, names: Sequence[str] | None, reader: str) -> pd.DataFrame:
    try:
        # A list may mix numbers with text, which NumPy would all turn into text.
        values = check_array(np.array(X, object) if isinstance(X, list) else X, dtype=None, ensure_all_finite=False)
    except (TypeError, ValueError) as error:
        # Its message goes on to print the whole array.
        raise InputError(re.sub(r"\s*array=.*\]\.?", "", str(error), flags=re.DOTALL)) from None
    if names is not None and len(names) != values.shape[1]:
        raise InputError(f"X has {values.shape[1]} features, but {reader} is expecting {len(names)} features as input.")
    return pd.DataFrame(values, columns=names or [f"x{j}" for j in range(values.shape[1])], copy=False)


def _with_names(X: Any) -> pd.DataFrame | None:
    """Any library's data frame, a mapping of columns, a list of records, or a structured array."""
    if isinstance(X, pd.DataFrame):
        return X
    if isinstance(X, np.ndarray):
        return pd.DataFrame(X) if X.dtype.names else None
    if sparse.issparse(X):
        return None
    if isinstance(X, Mapping) or (isinstance(X, list) and X and isinstance(X[0], Mapping)):
        return pd.DataFrame(X)
    import narwhals

    foreign = narwhals.from_native(X, pass_through=True)
    if isinstance(foreign, narwhals.LazyFrame):
        foreign = foreign.collect()
    return foreign.to_pandas() if isinstance(foreign, narwhals.DataFrame) else None


def holds_numbers(frame: pd.DataFrame) -> np.ndarray:
    """For each column: is it a quantity? Categoricals and text are not, whatever their labels look like."""
    kinds = [dtype.kind for dtype in frame.dtypes.to_numpy()]
    if not {"M", "m"}.isdisjoint(kinds):
        dates = frame.columns[np.isin(kinds, ["M", "m"])]
        raise InputError(f"Column {listed(dates)} holds dates or durations. Turn it into numbers, or drop it.")
    numeric = [
        pd.api.types.infer_dtype(frame.iloc[:, j]) in _INFERRED_NUMBERS if kind == "O" else kind in "biuf"
        for j, kind in enumerate(kinds)
    ]
    return np.array(numeric, bool)


def numbers(frame: pd.DataFrame) -> Floats:
    """A float matrix with NaN for what is missing. It may be the frame's own memory."""
    try:
        values = frame.to_numpy(np.float64)
    except TypeError, ValueError:
        values = np.column_stack([_column_numbers(frame[name]) for name in frame])
    if (infinite := np.isinf(values)).any():
        names = frame.columns[infinite.any(axis=0)]
        raise InputError(f"Column {listed(names)} holds infinity. Make those cells missing.")
    return values


def labels(column: pd.Series) -> pd.Categorical:
    """Each value as text, and "" where it is missing. 2 and 2.0 get one label."""
    codes, names = label_codes(column)
    return pd.Categorical.from_codes(codes, names.tolist())


def label_codes(column: pd.Series) -> tuple[Integers, Array]:
    """The codes and categories of `labels`, without the millisecond that a Categorical takes to make."""
    codes, texts = _coded(column)
    names, place = np.unique(np.array(texts, object), return_inverse=True)
    return place[codes], names


def level_codes(column: pd.Series, levels: list[str]) -> Integers:
    """Each value's place among `levels`, where letter case and outer spaces need not match; else MISSING or UNSEEN."""
    codes, texts = _coded(column)
    places = list(enumerate(levels))[::-1]
    exact = {"": MISSING} | {level: k for k, level in places}
    loose = {_loose(level): k for k, level in places}
    return np.array([exact[text] if text in exact else loose.get(_loose(text), UNSEEN) for text in texts])[codes]


def pooled_labels(column: pd.Series, subjects: Integers) -> pd.Categorical:
    """As `labels`, with all that fewer than five subjects have replaced by one."""
    own = labels(column)
    counts = count_subjects(own.codes, len(own.categories), subjects)
    is_rare = (counts < FEWEST_SUBJECTS) & (own.categories != "")
    return pd.Categorical(np.where(is_rare, RARE, own.categories))[own.codes].remove_unused_categories()


def _coded(column: pd.Series) -> tuple[Integers, list[str]]:
    """Each value's place among the texts, of which the last is that of a missing value."""
    codes, distinct = column.array.factorize()
    values = np.asarray(distinct, object)
    return codes, [*(str(int(v)) if isinstance(v, float | np.floating) and v % 1 == 0 else str(v) for v in values), ""]


def _loose(text: str) -> str:
    return text.strip().casefold()


def _column_numbers(column: pd.Series) -> Floats:
    parsed = pd.to_numeric(column.astype(object), errors="coerce")
    unreadable = np.flatnonzero(parsed.isna() & column.notna())
    if len(unreadable):
        raise InputError(
            f"Column {column.name!r} held numbers in training, but data row {unreadable[0] + 1} has "
            f"{column.iloc[unreadable[0]]!r}. Correct the cell or leave it empty."
        )
    return parsed.to_numpy(np.float64, na_value=np.nan)
