"""Workbooks, Parquet, and the files of SPSS, Stata, SAS, R and AnnData."""

import csv
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd

from survtrack.core.errors import InputError
from survtrack.files import limits
from survtrack.files.cells.labels import tidy
from survtrack.files.formats.layout import distinct_names
from survtrack.files.formats.r import read_r
from survtrack.files.formats.readstat import read_stat
from survtrack.files.formats.text import choose
from survtrack.files.in_memory import offered
from survtrack.files.options import ReadOptions

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_READSTAT = {".sav": "sav", ".zsav": "sav", ".por": "por", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
_PARQUET = (".parquet", ".pq")
_R = (".rds", ".rda", ".rdata")
_ANNDATA = ".h5ad"
TYPED = (*_PARQUET, *_READSTAT, *_R, _ANNDATA)


def workbook_text(source: str, sheet: str | None, notes: list[str]) -> IO[str]:
    """A sheet as CSV, since it has a text file's titles, remarks and typed numbers."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with _library_errors(source):
        if zipfile.is_zipfile(source):
            with zipfile.ZipFile(source) as archive:
                limits.check(sum(entry.file_size for entry in archive.infolist()), "unpacked bytes", source)
        with CalamineWorkbook.from_path(source) as book:
            has_merges = not source.lower().endswith(".ods")
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=has_merges) for name in book.sheet_names}
            hidden = {each.name for each in book.sheets_metadata if each.visible != SheetVisibleEnum.Visible}
            covers = {name for name, each in sheets.items() if each.height < 5 or each.width < 2}
            in_order = sorted(sheets, key=lambda name: (name in hidden, name in covers))
            chosen = sheets[choose(in_order, sheet, source, notes)]
            rows = chosen.to_python()
            if has_merges and rows:
                _fill_merged(rows, chosen)
    text = io.StringIO()
    cells = ([int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(cells)
    text.seek(0)
    return text


def _fill_merged(rows: list[list[Any]], sheet: Any) -> None:
    """A cell that spans several rows holds for each. One that spans columns is a title, and stays one cell."""
    first_row, first_column = sheet.start
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        column = left - first_column
        if 0 <= top - first_row < len(rows) and 0 <= column < len(rows[0]):
            spanned = rows[top - first_row : bottom - first_row + 1]
            for row in spanned[1:]:
                row[column] = spanned[0][column]


def read_typed(source: str, config: ReadOptions, notes: list[str], matrix: bool) -> pd.DataFrame:
    """Row names, if there are any, become the first column. Only a matrix keeps repeated column names."""
    suffix = Path(source).suffix.lower()
    with _library_errors(source):
        if (given := offered(source)) is not None:
            frame = given
        elif suffix in _PARQUET:
            frame = _parquet(source, matrix)
        elif suffix == _ANNDATA:
            from survtrack.files.formats.h5ad import read_h5ad

            frame = read_h5ad(source, matrix)
        elif suffix in _R:
            frame = read_r(source, config.sheet, config.encoding, notes)
        else:
            frame = read_stat(source, _READSTAT[suffix], config.encoding, matrix)
    limits.check_shape(len(frame), frame.shape[1], source, matrix)
    has_row_names = any(frame.index.names) or frame.index.dtype.kind not in "iu"
    frame = frame.reset_index(drop=not has_row_names, names=[name or "" for name in frame.index.names])
    names = [tidy(str(name)) for name in frame.columns]
    return frame.set_axis(names if matrix else distinct_names(names), axis=1)


def _parquet(source: str, matrix: bool) -> pd.DataFrame:
    from pyarrow import parquet

    shape = parquet.read_metadata(source)
    limits.check_shape(shape.num_rows, shape.num_columns, source, matrix)
    size = sum(shape.row_group(k).total_byte_size for k in range(shape.num_row_groups))
    limits.check(size, "unpacked matrix bytes" if matrix else "unpacked bytes", source)
    return pd.read_parquet(source)


@contextmanager
def _library_errors(source: str) -> Iterator[None]:
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{source} is no readable {Path(source).suffix} file ({reason}). Save it again.") from None
