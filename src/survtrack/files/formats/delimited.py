"""Separated text as a DataFrame."""

import re
from collections.abc import Callable
from itertools import chain
from typing import IO, Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from survtrack.core.errors import InputError, listed
from survtrack.files import limits
from survtrack.files.formats.layout import Layout, distinct_names, find_layout
from survtrack.files.formats.text import blocks

TextColumns = Callable[[list[str]], list[str]]

_BLOCK_BYTES = 2**26


def ragged_line(source: str, line: int, fields: int, layout: Layout) -> InputError:
    return InputError(
        f"{source}: line {line} has {fields} fields, and the header {len(layout.names)}. Look there for a stray or "
        f"missing {layout.sep!r} or quotation mark, or name the separator with --sep."
    )


def read_delimited(
    file: IO[str], source: str, sep: str | None, decimal: str | None, as_text: TextColumns, notes: list[str]
) -> tuple[pd.DataFrame, str]:
    """The table and its separator. Columns of plain numbers are parsed; the others stay text."""
    parts = blocks(file, source, "unpacked bytes")
    head = next(parts, "").removeprefix("\ufeff")
    layout = find_layout(head, sep, source, notes)
    limits.check(len(layout.names), "columns", source, "Give genes or probes as a matrix, with --omics.")
    names = distinct_names(layout.names)
    if repeated := {name for name, given in zip(names, layout.names, strict=True) if given and name != given}:
        notes.append(f"Repeated column names are numbered: {listed(sorted(repeated))}.")
    body = bytearray()
    lines = 0
    for part in chain([head[layout.start :]], parts):
        lines += part.count("\n")
        limits.check(lines, "rows", source)
        body += part.encode()
    if not body or body.isspace():
        raise InputError(f"{source} has a header and no rows. Export or download it again.")
    # Where the decimal mark may be a comma, 1.234 is not plainly a number.
    in_doubt = decimal == "," or layout.sep == ";" or (layout.sep != "," and re.search(r"\d,\d", head))
    table = _parse(body, layout, names, names if in_doubt else as_text(names), source, notes)
    if len(table) < lines:
        _refuse_open_quote(table, layout, source)
    return table.to_pandas(date_as_object=False, use_threads=False), layout.sep


def _parse(body: bytearray, layout: Layout, names: list[str], text: list[str], source: str, notes: list[str]) -> Any:
    remarks = []
    ragged = []

    def odd_row(row: Any) -> str:
        if row.actual_columns > 1 and row.text.replace(layout.sep, "").strip():
            ragged.append(ragged_line(source, layout.lines + row.number, row.actual_columns, layout))
            return "error"
        remarks.append(bool(row.text.replace(layout.sep, "").strip()))
        return "skip"

    try:
        table = csv.read_csv(
            pa.py_buffer(body),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
            csv.ParseOptions(
                delimiter=layout.sep, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=odd_row
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(text, pa.string()),
                null_values=["", "NA", "NaN", "nan"],
                strings_can_be_null=True,
                auto_dict_encode=True,
                true_values=[],
                false_values=[],
            ),
        )
    except pa.ArrowInvalid as error:
        raise (ragged[0] if ragged else InputError(f"{source} cannot be read as a table: {error}")) from None
    if any(remarks):
        notes.append(f"Lines of a single field, taken for remarks and skipped: {sum(remarks):,}.")
    return table


def _refuse_open_quote(table: Any, layout: Layout, source: str) -> None:
    """An unclosed quotation mark swallows the rows that follow it into one cell."""
    swallowed_row = rf"\n(?:[^\n]*{re.escape(layout.sep)}){{{min(len(layout.names) - 1, 50) or 1}}}"
    for name, column in zip(table.column_names, table.columns, strict=True):
        is_text = column.type == pa.string() or pa.types.is_dictionary(column.type)
        if is_text and (found := column.to_pandas().str.contains(swallowed_row, na=False)).any():
            raise InputError(
                f"{source}, column {name!r}: a quotation mark in data row {found.argmax() + 1} is not closed. "
                "Close or remove it."
            )
