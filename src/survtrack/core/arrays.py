"""Array types, and checks on the arrays that callers pass."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from survtrack.core.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Array = NDArray[Any]


def as_vector(values: ArrayLike, name: str, length: int | None = None) -> Floats:
    """A fresh one-dimensional float array."""
    try:
        vector = np.array(values, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if vector.ndim != 1:
        raise InputError(f"{name} must be one-dimensional, but has shape {vector.shape}.")
    if length is not None and len(vector) != length:
        raise InputError(f"{name} has {len(vector)} values for {length} subjects.")
    return vector


def as_times(values: ArrayLike, name: str = "times") -> Floats:
    times = as_vector(values, name)
    if not len(times) or not (np.isfinite(times) & (times >= 0)).all():
        raise InputError(f"{name} must be one or more finite numbers, none negative; got {times}.")
    return times


def as_weights(values: ArrayLike | None, length: int) -> Floats:
    if values is None:
        return np.ones(length)
    weights = as_vector(values, "sample_weight", length)
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise InputError("sample_weight must be finite, never negative, and not all zero.")
    return weights


def row_dots(x: Floats, coefficients: Floats) -> Floats:
    """x @ coefficients, summed row by row, so that equal rows get exactly equal risks and count as ties."""
    return np.einsum("ij,j->i", np.ascontiguousarray(x), coefficients)
