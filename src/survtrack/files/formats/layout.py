"""Where the table is within a text: its separator, its header, and what stands above."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass

from survtrack.core.errors import InputError
from survtrack.files.cells.labels import all_tidy

_SAMPLE_CHARACTERS = 6_000
_SEPARATORS = [",", ";", "\t", "|"]
_HEAD_CHARACTERS = 80_000
_HEAD_ROWS = 200
_FEWEST_ROWS = 8
_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d\s*")


@dataclass(frozen=True)
class Layout:
    """`rows` are the first few below the header. The body starts at character `start`, after `lines` lines."""

    sep: str
    names: list[str]
    rows: list[list[str]]
    start: int
    lines: int


def find_layout(text: str, sep: str | None, source: str, notes: list[str]) -> Layout:
    if sep is None:
        sep = _separator(text[:_SAMPLE_CHARACTERS])
    rows, ends = _first_rows(text, sep, source)
    if not rows:
        raise InputError(f"{source} is empty. Export or download it again.")
    at = _header_position(rows)
    if at:
        notes.append(f"The header is on line {ends[at][1]}; what stands above it is skipped.")
    names = all_tidy(rows[at])
    body = rows[at + 1 :]
    width = Counter(map(len, body)).most_common(1)[0][0] if body else len(names)
    if width == len(names) + 1:
        # Either each row ends in a separator, or R wrote row names, which have no heading.
        trailing = not any(row[-1].strip() for row in body if len(row) == width)
        names.insert(len(names) if trailing else 0, "")
    while len(names) > width and not names[-1]:
        names.pop()
    return Layout(sep, names, body, *ends[at])


def _separator(sample: str) -> str:
    found = [mark for mark in _SEPARATORS if mark in sample]
    # The detector is slow to load, and most files leave it nothing to decide.
    if found in ([], [","]):
        return ","
    if found == ["\t"] and all("\t" in line for line in sample.splitlines()[:-1] if line):
        return "\t"
    import clevercsv

    dialect = clevercsv.Detector().detect(sample, delimiters=_SEPARATORS)
    return (dialect and dialect.delimiter) or ","


def _first_rows(text: str, sep: str, source: str) -> tuple[list[list[str]], list[tuple[int, int]]]:
    """Those that are not empty, and the character and line at which each ends."""
    file = io.StringIO(text)
    rows = []
    ends = []
    reader = csv.reader(iter(file.readline, ""), delimiter=sep, skipinitialspace=sep != " ")
    try:
        for row in reader:
            if _filled(row):
                rows.append(row)
                ends.append((file.tell(), reader.line_num))
            if len(rows) == _HEAD_ROWS or (len(rows) >= _FEWEST_ROWS and file.tell() > _HEAD_CHARACTERS):
                break
    except csv.Error:
        raise InputError(
            f"{source} is no table near line {reader.line_num}. Check its quotation marks, and --sep."
        ) from None
    return rows, ends


def _header_position(rows: list[list[str]]) -> int:
    """The first row that names most columns, unless it is a comment or the next row is a fuller row of names."""
    filled = [_filled(row) for row in rows]
    widest = max(filled)
    for at, row in enumerate(rows[:-1]):
        below = rows[at + 1]
        names_below = not any(map(_NUMBER.fullmatch, below))
        is_comment = row[0].startswith(("#", "!")) and (names_below or below[0].startswith(("#", "!")))
        fuller_below = names_below and filled[at + 1] > filled[at] and len(set(below)) > filled[at]
        is_outdone = fuller_below and any(map(_NUMBER.fullmatch, rows[-1]))
        names_most = 2 * filled[at] > widest or (not row[0].strip() and len(row) == widest == 2)
        if names_most and not is_comment and not is_outdone:
            return at
    return filled.index(widest)


def _filled(row: list[str]) -> int:
    return len(row) - list(map(str.strip, row)).count("")


def distinct_names(names: list[str]) -> list[str]:
    """An unnamed column is called by its position, and a repeated name is numbered."""
    seen: Counter[str] = Counter()
    distinct = []
    for position, name in enumerate(names, 1):
        seen[name] += 1
        while name and seen[name] > 1:
            name = f"{name} ({seen[name]})"
            seen[name] += 1
        distinct.append(name or f"column {position}")
    return distinct
