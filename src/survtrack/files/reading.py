"""Files as tables."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from survtrack.core.errors import InputError, suggestion
from survtrack.files.bundled import BUNDLED, bundled_table
from survtrack.files.cells.labels import identifiers
from survtrack.files.formats.binary import TYPED, WORKBOOKS, read_typed, workbook_text
from survtrack.files.formats.delimited import read_delimited
from survtrack.files.formats.geo import sample_table, series_separator
from survtrack.files.formats.text import open_text
from survtrack.files.in_memory import offered
from survtrack.files.names import name_key
from survtrack.files.options import ReadOptions
from survtrack.files.summaries import count_summary_rows
from survtrack.files.table import NotANumberError, Table


def is_bundled(source: str) -> bool:
    return source in BUNDLED and not Path(source).is_file()


def is_typed(source: str) -> bool:
    """Whether the file's format gives each column a type. A file that is not there is refused."""
    if offered(source) is not None:
        return True
    if Path(source).name.startswith("<data frame"):
        raise InputError(
            "The study read a data frame, which was not kept. Save it as Parquet, and give it with --data."
        )
    if not Path(source).is_file():
        raise InputError(f"There is no file {source}. Check the path, or name one of {', '.join(BUNDLED)}.")
    return source.lower().endswith(TYPED)


@contextmanager
def open_rows(source: str, config: ReadOptions, notes: list[str]) -> Iterator[tuple[IO[str], str | None]]:
    """A text file or workbook as separated text, and its separator if that is known."""
    if source.lower().endswith(WORKBOOKS):
        yield workbook_text(source, config.sheet, notes), ","
    else:
        with open_text(source, config, notes) as file:
            yield file, config.sep


def open_table[Options: ReadOptions](
    source: str, config: Options, as_text: Iterable[str | int], notes: list[str]
) -> Table[Options]:
    """The columns in `as_text`, by name or position, are kept as typed, leading zeros and all."""
    wanted = list(as_text)
    if is_bundled(source) or is_typed(source):
        frame = bundled_table(source) if is_bundled(source) else read_typed(source, config, notes, matrix=False)
        table = Table(frame, source, config, notes)
        table.factors = frame.select_dtypes("category").columns.tolist()
    else:
        with open_rows(source, config, notes) as (file, sep):
            series_sep = series_separator(file)
            text, sep = (sample_table(file, series_sep, source), ",") if series_sep else (file, sep)
            frame, sep = read_delimited(text, source, sep, config.decimal, lambda all: _named(all, wanted), notes)
        table = Table(frame, source, config, notes, sep)
    _drop_what_is_no_row(table)
    return table


def read_table(source: str, as_text: Iterable[str | int] = ()) -> pd.DataFrame:
    """Any table, with numbers where a whole column is numbers and tidy text elsewhere."""
    wanted = list(as_text)
    table = open_table(source, ReadOptions(), wanted, [])
    frame = table.frame.copy(deep=False)
    kept = _named(list(table.frame), wanted)
    for name in dict.fromkeys([*kept, *frame.select_dtypes(exclude=["number", "bool", "datetime"])]):
        ids = identifiers(frame[name])
        frame[name] = ids.astype(object).where(ids.notna(), np.nan).infer_objects()
        with suppress(NotANumberError):
            if name not in (*kept, *table.factors):
                values = table.numbers(name)
                frame[name] = (
                    values.astype(np.int64) if (np.isfinite(values) & (values == values.round())).all() else values
                )
    return frame.reset_index(drop=True)


def require_columns(table: pd.DataFrame, names: Iterable[str], source: str) -> None:
    for name in names:
        if name not in table.columns:
            raise InputError(f"{source} has no column {name!r}. {suggestion(name, table.columns.tolist())}")


def _named(names: list[str], wanted: list[str | int]) -> list[str]:
    keys = {name_key(name) if isinstance(name, str) else name for name in wanted}
    return [name for position, name in enumerate(names) if position in keys or name_key(name) in keys]


def _drop_what_is_no_row(table: Table) -> None:
    empty = table.frame
    for name in table.frame:
        if len(empty):
            empty = empty[identifiers(empty[name]).isna() if empty[name].dtype.kind == "O" else empty[name].isna()]
    table.drop(table.frame.index.isin(empty.index), "Empty rows")
    first_summary = len(table) - count_summary_rows(table.frame)
    table.drop(np.arange(len(table)) >= first_summary, "Rows of totals or other summaries")
