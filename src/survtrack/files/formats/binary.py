"""Workbooks, Parquet, and the files of SPSS, Stata, SAS and R."""

import bz2
import csv
import gzip
import io
import lzma
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import pandas as pd

from survtrack.core.errors import InputError
from survtrack.files import limits
from survtrack.files.cells.labels import MISSING, tidy
from survtrack.files.formats.layout import distinct_names
from survtrack.files.formats.text import choose
from survtrack.files.options import ReadOptions

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_READSTAT = {".sav": "sav", ".zsav": "sav", ".por": "por", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
_PARQUET = (".parquet", ".pq")
_R = (".rds", ".rda", ".rdata")
TYPED = (*_PARQUET, *_READSTAT, *_R)


def workbook_text(source: str, sheet: str | None, notes: list[str]) -> IO[str]:
    """A sheet as CSV, since it has a text file's titles, remarks and typed numbers."""
    from python_calamine import CalamineWorkbook

    with _library_errors(source):
        if zipfile.is_zipfile(source):
            with zipfile.ZipFile(source) as archive:
                limits.check(sum(entry.file_size for entry in archive.infolist()), "unpacked bytes", source)
        with CalamineWorkbook.from_path(source) as book:
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
            covers_last = sorted(sheets, key=lambda name: sheets[name].height < 5 or sheets[name].width < 2)
            rows = sheets[choose(covers_last, sheet, source, notes)].to_python()
    text = io.StringIO()
    cells = ([int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(cells)
    text.seek(0)
    return text


def read_typed(source: str, config: ReadOptions, notes: list[str], matrix: bool) -> pd.DataFrame:
    """Row names, if there are any, become the first column. Only a matrix keeps repeated column names."""
    suffix = Path(source).suffix.lower()
    with _library_errors(source):
        if suffix in _PARQUET:
            frame = _parquet(source, matrix)
        elif suffix in _R:
            frame = _r_data(source, config.sheet, config.encoding, notes)
        else:
            frame = _labelled(source, _READSTAT[suffix], config.encoding, matrix)
    _check_shape(len(frame), frame.shape[1], source, matrix)
    has_row_names = any(frame.index.names) or frame.index.dtype.kind not in "iu"
    frame = frame.reset_index(drop=not has_row_names, names=[name or "" for name in frame.index.names])
    names = [tidy(str(name)) for name in frame.columns]
    return frame.set_axis(names if matrix else distinct_names(names), axis=1)


def _check_shape(rows: int, columns: int, source: str, matrix: bool) -> None:
    limits.check(rows, "matrix rows or columns" if matrix else "rows", source)
    limits.check(columns, "matrix rows or columns" if matrix else "columns", source)
    limits.check(rows * columns, "matrix cells", source)


def _parquet(source: str, matrix: bool) -> pd.DataFrame:
    from pyarrow import parquet

    shape = parquet.read_metadata(source)
    _check_shape(shape.num_rows, shape.num_columns, source, matrix)
    size = sum(shape.row_group(k).total_byte_size for k in range(shape.num_row_groups))
    limits.check(size, "unpacked matrix bytes" if matrix else "unpacked bytes", source)
    return pd.read_parquet(source)


def _r_data(source: str, name: str | None, encoding: str | None, notes: list[str]) -> pd.DataFrame:
    import rdata

    for unpack in (gzip.open, bz2.open, lzma.open):
        # R packs a file in any of these ways, or in none.
        with suppress(OSError, lzma.LZMAError), unpack(source) as packed:
            limits.check(packed.seek(limits.MOST["unpacked bytes"] + 1), "unpacked bytes", source)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        classes = {**rdata.conversion.DEFAULT_CLASS_MAP, "Date": lambda days, _: pd.to_datetime(days, unit="D")}
        content = rdata.read_rds(source, default_encoding=encoding or "utf-8", constructor_dict=classes)
    objects = content if isinstance(content, dict) else {"": content}
    tables = {str(key): value for key, value in objects.items() if getattr(value, "ndim", 0) == 2}
    table = tables[choose(list(tables), name, source, notes)]
    frame = table.to_pandas() if hasattr(table, "to_pandas") else pd.DataFrame(table)
    # R's NA is a NaN with other bits, which would change the cohort's hash.
    return frame.mask(frame.isna())


def _labelled(source: str, kind: str, encoding: str | None, matrix: bool) -> pd.DataFrame:
    """A column whose values all have labels is a category. In the others, a label can only mark a missing value."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{kind}")
    options = {"encoding": encoding} if encoding else {}
    shape = read(source, metadataonly=True, **options)[1]
    _check_shape(shape.number_rows or 0, shape.number_columns, source, matrix)
    frame, described = read(source, **options)
    for name, labels in described.variable_value_labels.items():
        column = frame[name].mask(frame[name].isin([v for v, text in labels.items() if text.casefold() in MISSING]))
        frame[name] = column.map(labels).astype("category") if column.dropna().isin(labels).all() else column
    return frame


@contextmanager
def _library_errors(source: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{source} is no readable {Path(source).suffix} file ({reason}). Save it again.") from None
