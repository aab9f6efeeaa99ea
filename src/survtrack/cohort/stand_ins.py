"""Asking the user about numbers that may stand for a missing value."""

import shlex
from collections.abc import Mapping, Sequence

from survtrack.cohort.config import DataConfig
from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError, listed
from survtrack.files.cells.codes import far_codes
from survtrack.files.cells.labels import as_text
from survtrack.files.names import words
from survtrack.files.table import Table

# Among hundreds of columns of counts, some will have a true 99 far above the rest.
_NARROW = 100
_FEWEST_ROWS_IF_WIDE = 5


def refuse_far_codes(table: Table[DataConfig], columns: Mapping[str, Floats]) -> None:
    """All columns are named at once, so that one answer settles them."""
    fewest_rows = 1 if len(columns) <= _NARROW else _FEWEST_ROWS_IF_WIDE
    found = {name: list(map(as_text, far_codes(values, fewest_rows))) for name, values in columns.items()}
    found = {name: codes for name, codes in found.items() if codes}
    if found:
        each = listed(f"{name!r} has {' and '.join(codes)}" for name, codes in found.items())
        raise InputError(
            f"{table.source}: column {each}, far outside the other values. If such a number is a code for a missing "
            f"value, add {missing_option(found)}; if it is a true value, --keep {shlex.quote(','.join(found))}."
        )


def missing_option(cells: Mapping[str, Sequence[str]]) -> str:
    """For these columns alone, since 999 may be a true value in another."""
    names = {name: name if name.isidentifier() else words(name) for name in cells}
    return "--missing " + shlex.quote(",".join(f"{names[name]}={cell}" for name in cells for cell in cells[name]))
