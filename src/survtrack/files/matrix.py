"""A file of numbers with labels down its side and along its top."""

import re
from dataclasses import dataclass, replace
from itertools import chain
from typing import IO

import numpy as np
import pandas as pd

from survtrack.core.arrays import Array, Floats
from survtrack.core.errors import InputError, listed
from survtrack.files import limits
from survtrack.files.cells.labels import MISSING, all_tidy, as_text, tidy
from survtrack.files.cells.numbers import NO_NUMBER, readings, winning_mark
from survtrack.files.formats.binary import read_typed
from survtrack.files.formats.delimited import ragged_line
from survtrack.files.formats.geo import read_annotations, series_separator
from survtrack.files.formats.layout import Layout, find_layout
from survtrack.files.formats.text import blocks
from survtrack.files.names import words
from survtrack.files.options import ReadOptions
from survtrack.files.reading import is_typed, open_rows

_ANNOTATION = re.compile(r"entrez|^(gene_?id|locus_id|chr(om(osome)?)?|start|end|length|genomic_coordinate)$")
_MOST_ANNOTATIONS = 12


@dataclass(frozen=True, eq=False)
class Matrix:
    """`values` are float32. `side` has the columns of labels, the first of which names the rows."""

    values: Array
    header: list[str]
    side: list[list[str]]
    side_names: list[str]


def read_matrix(source: str, config: ReadOptions) -> Matrix:
    """`--sep` and `--sheet` describe the table, so the matrix's own are found."""
    config = config.model_copy(update={"sheet": None, "sep": None})
    if is_typed(source):
        return _from_frame(read_typed(source, config, [], matrix=True), source)
    with open_rows(source, config, []) as (file, sep):
        if series_sep := series_separator(file):
            return _from_series(file, series_sep, source, config)
        return _from_text(file, sep, source, config)


def _from_series(file: IO[str], sep: str, source: str, config: ReadOptions) -> Matrix:
    lines_above = len(read_annotations(file, source))
    matrix = _from_text(file, sep, source, config, lines_above)
    # A spreadsheet pads the line that ends the matrix, which then looks like a row.
    if matrix.side[0] and matrix.side[0][-1].startswith("!"):
        matrix = replace(matrix, values=matrix.values[:-1], side=[labels[:-1] for labels in matrix.side])
    if not matrix.values.size:
        raise InputError(
            f"{source} describes its samples but holds no values, as is usual for sequencing. Give it as the table, "
            "and the series' supplementary file of counts as --omics; if that names samples by title, add --id title."
        )
    return matrix


def _from_frame(frame: pd.DataFrame, source: str) -> Matrix:
    names = frame.columns.tolist()
    is_label = np.array([k == 0 or dtype.kind not in "biuf" for k, dtype in enumerate(frame.dtypes)])
    edges = _edges(len(names))
    is_label[edges] |= [bool(_ANNOTATION.search(words(names[k]))) for k in edges]
    if is_label.sum() > is_label[edges].sum() or is_label.all():
        raise InputError(f"{source}: column {listed(frame.columns[is_label][1:])} holds text. Keep only numbers.")
    side = [["" if pd.isna(cell) else as_text(cell) for cell in frame.iloc[:, k]] for k in np.flatnonzero(is_label)]
    values = frame.loc[:, ~is_label].to_numpy(np.float32, na_value=np.nan)
    return Matrix(values, frame.columns[~is_label].tolist(), side, frame.columns[is_label].tolist())


def _from_text(file: IO[str], sep: str | None, source: str, config: ReadOptions, lines_above: int = 0) -> Matrix:
    from survtrack.files.matrix_parser import parse_block

    parts = blocks(file, source, "unpacked matrix bytes")
    head = (next(parts, "") + next(parts, "")).removeprefix("\ufeff")
    layout = find_layout(head, sep, source, [])
    limits.check(len(layout.names), "matrix rows or columns", source)
    names = np.array(layout.names, object)
    is_label = _label_columns(layout, config)
    slots = np.where(is_label, -1, np.cumsum(~is_label) - 1)
    mark = config.decimal or _decimal_mark(layout, is_label, source)
    line = lines_above + layout.lines
    values = np.empty((0, (~is_label).sum()), np.float32)
    labels = []
    used = 0
    for part in chain([head[layout.start :]], parts):
        text = np.frombuffer(part.encode() + b"\n", np.uint8)
        most = used + min(len(text) // len(names), int(np.count_nonzero(text == 10))) + 1
        limits.check(most - 2, "matrix rows or columns", source)
        limits.check((most - 2) * len(names), "matrix cells", source)
        if most > len(values):
            # Growing in place holds no second copy.
            values.resize((most + used // 4, values.shape[1]), refcheck=False)
        cells = np.empty(len(text), np.uint8)
        places = np.empty(len(text), np.int64)
        marks = ord(layout.sep), 0 if mark == layout.sep else ord(mark)
        rows, lines, count, size, ragged = parse_block(text, *marks, slots, values[used:], cells, places)
        if ragged:
            raise ragged_line(source, line + lines, ragged, layout)
        copied = np.array(cells[:size].tobytes().decode().split("\n")[:-1], object)
        row, field = np.divmod(places[:count], len(names))
        odd = ~is_label[field]
        labels.append(copied[~odd])
        if odd.any():
            parsed, bad = _odd_cells(copied[odd], mark, config)
            if bad.any():
                raise InputError(
                    f"{source}, column {names[field[odd][bad][0]]!r}: data row {used + row[odd][bad][0] + 1} has "
                    f"{copied[odd][bad][0][:60]!r}, which is not a number. Correct the cell, or name it with --missing."
                )
            values[used + row[odd], slots[field[odd]]] = parsed
        used += rows
        line = line + lines - 1
    values.resize((used, values.shape[1]), refcheck=False)
    side = [all_tidy(column.tolist()) for column in np.concatenate(labels).reshape(used, is_label.sum()).T]
    return Matrix(values, names[~is_label].tolist(), side, names[is_label].tolist())


def _edges(width: int) -> list[int]:
    return sorted({*range(width)[:_MOST_ANNOTATIONS], *range(width)[-_MOST_ANNOTATIONS:]})


def _label_columns(layout: Layout, config: ReadOptions) -> Array:
    """Those near either edge that hold labels or annotation rather than measurements."""
    is_label = np.zeros(len(layout.names), bool)
    absent = _absent(config)
    for k in _edges(len(layout.names)):
        cells = [tidy(row[k]) for row in layout.rows[:50] if len(row) > k]
        found = readings([cell for cell in cells if cell.casefold() not in absent])
        is_text = len(found.point) > 0 and not found.is_number.any()
        has_decimals = found.is_number.all() and (np.nan_to_num(np.fmin(found.point, found.comma)) % 1 > 0).any()
        is_label[k] = is_text or bool(_ANNOTATION.search(words(layout.names[k]))) or (k == 0 and not has_decimals)
    is_label[0] |= not is_label.any()
    return is_label


def _decimal_mark(layout: Layout, is_label: Array, source: str) -> str:
    columns = np.flatnonzero(~is_label)[:100]
    cells = [row[k] for row in layout.rows for k in columns if k < len(row)]
    if not any("," in cell for cell in cells):
        return "."
    if mark := winning_mark(readings(all_tidy(cells)).votes):
        return mark
    raise InputError(f"{source} has numbers like 1,234, which may be decimals or thousands. Give --decimal . or ,")


def _absent(config: ReadOptions) -> frozenset[str]:
    return MISSING | NO_NUMBER | {*map(str.casefold, config.missing)}


def _odd_cells(cells: Array, mark: str, config: ReadOptions) -> tuple[Floats, Array]:
    """The values of cells that are no plain decimals, and which of them are neither numbers nor missing."""
    codes, distinct = pd.factorize(cells)
    tidied = [tidy(cell) for cell in distinct]
    absent = _absent(config)
    found = readings(tidied)
    is_absent = np.array([cell.casefold() in absent for cell in tidied])
    bad = (np.isnan(found.values(mark)) | (np.array(found.units) != "")) & ~is_absent
    return found.values(mark)[codes], bad[codes]
