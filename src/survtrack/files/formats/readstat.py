"""The files of SPSS, Stata and SAS, with their value labels and their ways of counting time."""

import re

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from survtrack.core.arrays import Floats
from survtrack.files import limits
from survtrack.files.cells.codes import by_value_labels

# For each display format: the date from which it counts, or None for a duration; and what it counts.
_Formats = dict[str, tuple[str | None, str]]
_SPSS: _Formats = {
    r"[AEJS]?DATE|MOYR|QYR|WKYR|YMDHMS": ("1582-10-14", "s"),
    r"[DM]?TIME": (None, "s"),
}
_STATA: _Formats = {
    r"%-?t?d": ("1960-01-01", "D"),
    r"%-?tc": ("1960-01-01", "ms"),
    r"%-?tw": ("1960-01-01", "W"),
    r"%-?tm": ("1960-01", "M"),
    r"%-?tq": ("1960-01", "3M"),
    r"%-?th": ("1960-01", "6M"),
}
_SAS: _Formats = {
    r"DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]|NLDATM|(E|B|IS)8601D[TNZX]": ("1960-01-01", "s"),
    r"DATE|DDMMYY|MMDDYY|YYM|MMYY|MONYY|YYQ|WEEKDAT|WORDDAT|JULIAN|NLDATE|(E|B|IS)8601DA": ("1960-01-01", "D"),
    r"TIME|HHMM|MMSS|TOD|(E|B|IS)8601TM": (None, "s"),
}
_FORMATS = {"sav": _SPSS, "por": _SPSS, "dta": _STATA, "sas7bdat": _SAS, "xport": _SAS}
_SECONDS_IN = {"ms": 0.001, "s": 1, "D": 86_400, "W": 86_400 * 365.25 / 52}


def read_stat(source: str, kind: str, encoding: str | None, matrix: bool) -> pd.DataFrame:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{kind}")
    options = {"encoding": encoding} if encoding else {}
    shape = read(source, metadataonly=True, **options)[1]
    limits.check_shape(shape.number_rows or 0, shape.number_columns, source, matrix)
    # The library converts only the commonest formats, and wraps a duration at 24 hours.
    frame, described = read(source, disable_datetime_conversion=True, **options)
    for name, labels in described.variable_value_labels.items():
        frame[name] = by_value_labels(frame[name], labels)
    for name, shown in described.original_variable_types.items():
        counting = [way for pattern, way in _FORMATS[kind].items() if re.match(pattern, shown or "", re.IGNORECASE)]
        if counting and frame[name].dtype.kind in "iuf":
            frame[name] = counted_from(frame[name].to_numpy(float), *counting[0])
    return frame


def counted_from(counts: Floats, origin: str | None, step: str) -> ExtensionArray:
    """Dates from counts of steps since `origin`, or durations if there is none."""
    counts = np.where(np.isfinite(counts), counts, np.nan)
    if step in _SECONDS_IN:
        elapsed = np.round(counts * _SECONDS_IN[step] * 1e6).astype("timedelta64[us]")
    else:
        elapsed = counts.astype(f"timedelta64[{step}]")
    return pd.array(elapsed if origin is None else (np.datetime64(origin) + elapsed).astype("datetime64[us]"))
