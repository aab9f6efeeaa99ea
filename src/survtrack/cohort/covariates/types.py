"""Each covariate as numbers or as a category."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.core.times.units import DAYS_IN
from survtrack.files.cells.numbers import NO_NUMBER, readings
from survtrack.files.table import NotANumberError, Table

_MOST_CODES = 12


def holds_quantities(table: Table[DataConfig], name: str) -> bool:
    """Whether a column of text is meant as numbers: nearly all of it is, or much of it with many distinct values.

    Codes such as 1, 2, 3a, 3b are a category, and a note says so.
    """
    counts = table.texts(name).value_counts()
    counts = counts[~counts.index.str.casefold().isin(NO_NUMBER)].iloc[:2000]
    found = readings(counts.index.tolist())
    numeric = found.is_number
    if not numeric.any():
        return False
    share = counts[numeric].sum() / counts.sum()
    exact = numeric & ~found.bounded
    units = {unit.removesuffix("s") for unit in np.array(found.units)[numeric]}
    has_decimals = (np.nan_to_num(np.fmin(found.point, found.comma)[exact], posinf=0, neginf=0) % 1 > 0).sum() > 2
    if share > 0.25 and (exact.sum() > _MOST_CODES or has_decimals):
        return True
    nearly_all = share >= 0.9 or (share > 0.5 and counts[~numeric].sum() == 1)
    # Bands such as <50 and >=50 are a category, and so are <1, 1 and >1.
    is_banded = not exact.any() or (found.bounded.sum() > len({*found.point[found.bounded]}))
    if nearly_all and not is_banded and len(units) == 1:
        return True
    if share >= 0.2 and len(counts) <= 200:
        table.note(f"Column {name!r} mixes numbers with text, so it is read as a category.")
    return False


def as_quantity(table: Table[DataConfig], name: str) -> pd.Series:
    """Dates count in years."""
    values = table.moments(name)
    return pd.Series(1970 + values / DAYS_IN["years"] if table.holds_dates(name) else values, table.frame.index)


def typed_columns(
    table: Table[DataConfig], names: Sequence[str], numbers: Sequence[str], levels: Mapping[str, Sequence[str]]
) -> tuple[pd.DataFrame, dict[str, NotANumberError]]:
    """The columns, and the faults of those that cannot be read. `numbers` and `levels` fix the types of some."""
    frame = table.frame[list(names)]
    faults = {}
    changed = {}
    is_number = set(numbers)
    for name, dtype in frame.dtypes.items():
        if name in levels or (name in table.factors and name not in is_number):
            changed[name] = table.labels(name, levels.get(name, ()))
        elif dtype.kind in "iuf" and isinstance(dtype, np.dtype) and not table.config.missing:
            continue
        elif dtype.kind in "biuf" or name in is_number or table.holds_dates(name) or holds_quantities(table, name):
            try:
                changed[name] = as_quantity(table, name)
            except NotANumberError as error:
                faults[name] = error
        else:
            changed[name] = table.labels(name)
    untouched = frame.drop(columns=[*changed, *faults])
    joined = pd.concat([untouched, pd.DataFrame(changed, index=frame.index)], axis=1)
    return joined[[name for name in names if name not in faults]], faults
