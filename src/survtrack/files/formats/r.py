"""R's data frames and matrices, with the classes that their columns commonly have."""

import bz2
import gzip
import lzma
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from survtrack.files import limits
from survtrack.files.cells.codes import by_value_labels
from survtrack.files.formats.readstat import counted_from
from survtrack.files.formats.text import choose

Attributes = Mapping[str, Any]

_SECONDS_IN = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}


def read_r(source: str, name: str | None, encoding: str | None, notes: list[str]) -> pd.DataFrame:
    import rdata

    for unpack in (gzip.open, bz2.open, lzma.open):
        # R packs a file in any of these ways, or in none.
        with suppress(OSError, lzma.LZMAError), unpack(source) as packed:
            limits.check(packed.seek(limits.MOST["unpacked bytes"] + 1), "unpacked bytes", source)
    classes: dict[Any, Any] = {**rdata.conversion.DEFAULT_CLASS_MAP, **_CLASSES}
    tables: dict[str, Any] = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for key, stored in _vectors(rdata.parser.parse_file(source).object):
            value = rdata.conversion.convert(stored, default_encoding=encoding or "utf-8", constructor_dict=classes)
            members = value if isinstance(value, dict) and not key else {key: value}
            tables |= {str(own): each for own, each in members.items() if getattr(each, "ndim", 0) == 2}
    table = tables[choose(list(tables), name, source, notes)]
    frame = table.to_pandas() if hasattr(table, "to_pandas") else pd.DataFrame(table)
    # R's NA is a NaN with other bits, which would change the cohort's hash.
    return frame.mask(frame.isna())


def _vectors(stored: Any) -> Iterator[tuple[str, Any]]:
    """The named objects of a workspace that may be tables, or the one object of an .rds file.

    Functions and fitted models are passed over, since the library cannot convert them all.
    """
    if stored.info.type.name != "LIST":
        yield "", stored
    for name, value in _pairs(stored):
        attributes = dict(_pairs(value.attributes))
        if "dim" in attributes or "row.names" in attributes:
            yield name, value


def _pairs(stored: Any) -> Iterator[tuple[str, Any]]:
    while stored is not None and stored.info.type.name == "LIST":
        symbol = stored.tag.referenced_object or stored.tag
        value, stored = stored.value
        yield symbol.value.value.decode(errors="replace"), value


def _floats(values: Any) -> np.ndarray:
    return np.ma.filled(np.ma.asarray(values, float), np.nan)


def _labelled(values: Any, attributes: Attributes) -> Any:
    """A column that the haven package brought from SPSS, Stata or SAS."""
    column = pd.Series(values if values.dtype.kind in "OU" else _floats(values))
    column = column.mask(column.isin(np.asarray(attributes.get("na_values", []))))
    if "na_range" in attributes:
        column = column.mask(column.between(*attributes["na_range"]))
    labels: Any = attributes.get("labels")
    # The library drops the names of a vector of text.
    if hasattr(labels, "to_series"):
        column = by_value_labels(column, {value: text for text, value in labels.to_series().dropna().items()})
    return column.array if column.dtype == "category" else column.to_numpy()


def _data_frame(columns: Any, attributes: Attributes) -> pd.DataFrame:
    """A column that is a matrix, such as a `Surv` or the result of `scale`, gives a column for each of its own."""
    from rdata.conversion import dataframe_constructor

    if not isinstance(columns, Mapping):
        return dataframe_constructor(columns, attributes)
    flat = {}
    for name, column in columns.items():
        if getattr(column, "ndim", 1) != 2:
            flat[name] = column.to_numpy() if hasattr(column, "coords") else column
            continue
        parts = column.to_pandas() if hasattr(column, "coords") else pd.DataFrame(column)
        for part, values in parts.items():
            flat[name if parts.shape[1] == 1 else f"{name}.{part}"] = values.to_numpy()
    return dataframe_constructor(flat, attributes)


def _surv(matrix: Any, attributes: Attributes) -> pd.DataFrame:
    """For an interval, R's status is 0 if censored on the right, 1 if exact, 2 if on the left and 3 if on both."""
    parts = matrix.to_pandas()
    kind = attributes["type"][0]
    if kind not in ("interval", "left"):
        return parts
    status = parts["status"] if kind == "interval" else 2 - parts["status"]
    time = parts.iloc[:, 0]
    right = time.mask(status == 0).mask(status == 3, parts.iloc[:, 1])
    return pd.DataFrame({"left": time.mask(status == 2), "right": right})


_CLASSES = {
    "Date": lambda days, _: counted_from(_floats(days), "1970-01-01", "D"),
    "POSIXct": lambda seconds, _: counted_from(_floats(seconds), "1970-01-01", "s"),
    "difftime": lambda amounts, own: counted_from(_floats(amounts) * _SECONDS_IN[own["units"][0]], None, "s"),
    "Duration": lambda seconds, _: counted_from(_floats(seconds), None, "s"),
    "haven_labelled": _labelled,
    "Surv": _surv,
    "data.frame": _data_frame,
}
