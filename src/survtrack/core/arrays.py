"""Array types, and checks on the arrays that callers pass."""

import datetime
import itertools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from survtrack.core.errors import InputError
from survtrack.core.times.units import conversion

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Array = NDArray[Any]

_DURATION = (datetime.timedelta, np.timedelta64)
_DATE = (datetime.date, np.datetime64)


def as_vector(values: ArrayLike, name: str, length: int | None = None, unit: str | None = None) -> Floats:
    """A fresh one-dimensional float array. Durations are counted in `unit`, and numbers are taken as they are."""
    # NumPy would turn both into counts of ticks, such as microseconds.
    if _holds(values, _DATE):
        raise InputError(f"{name} holds dates. Subtract each subject's starting date, to give durations.")
    is_duration = holds_durations(values)
    if is_duration and unit is None:
        raise InputError(f"{name} holds durations, but the unit of time is unknown here. Give numbers.")
    try:
        numbers = _in_days(values) * conversion("days", unit) if is_duration and unit else values
        vector = np.array(numbers, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if vector.ndim != 1:
        raise InputError(f"{name} must be one-dimensional, but has shape {vector.shape}.")
    if length is not None and len(vector) != length:
        raise InputError(f"{name} has {len(vector)} values for {length} subjects.")
    return vector


def holds_durations(values: Any) -> bool:
    return _holds(values, _DURATION)


def as_times(values: ArrayLike, name: str = "times", unit: str | None = None) -> Floats:
    times = as_vector(values, name, unit=unit)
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


def shared_index(arguments: Mapping[str, Any]) -> pd.Index | None:
    """The first argument's row labels, of those that have any.

    Rows are paired by position. Where the same labels stand in another order, nothing shows which pairing is meant.
    """
    indexes = {name: getattr(value, "index", None) for name, value in arguments.items()}
    labelled = [(name, index) for name, index in indexes.items() if index is not None and not callable(index)]
    for (first, labels), (second, others) in itertools.combinations(labelled, 2):
        if len(labels) == len(others) and not labels.equals(others) and set(labels) == set(others):
            raise InputError(
                f"{first} and {second} have the same index labels in different orders. Put them in one order with "
                ".loc, or pass arrays if their rows already match by position."
            )
    return labelled[0][1] if labelled else None


def row_dots(x: Floats, coefficients: Floats) -> Floats:
    """x @ coefficients, summed row by row, so that equal rows get exactly equal risks and count as ties."""
    return np.einsum("ij,j->i", np.ascontiguousarray(x), coefficients)


def _holds(values: Any, types: tuple[type, ...]) -> bool:
    try:
        array = np.asarray(values)
    except ValueError:
        return False
    if array.dtype != object:
        return issubclass(array.dtype.type, types)
    # pandas' NaT is a date by its type, and unequal to itself.
    return any(isinstance(value, types) and value == value for value in array.flat)


def _in_days(durations: Any) -> Floats:
    array = np.atleast_1d(durations)
    day = np.timedelta64(1, "D")
    if array.dtype != object:
        return array / day
    if any(isinstance(value, int | float) and 0 < abs(value) < np.inf for value in array):
        raise ValueError("it mixes durations with plain numbers.")
    is_duration = np.array([isinstance(value, _DURATION) for value in array])
    days = np.array([value if isinstance(value, int | float) else np.nan for value in array], float)
    days[is_duration] = [np.timedelta64(value) / day for value in array[is_duration]]
    return days
