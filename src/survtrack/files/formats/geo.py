"""GEO's series matrix: lines that describe the series and its samples, and then a matrix of probes and samples."""

import csv
import io
import re
from collections import Counter
from typing import IO

import pandas as pd

from survtrack.core.errors import InputError
from survtrack.files import limits

_FIRST_LINE = re.compile(r'\ufeff?\s*"?!Series_\w+"?([\t,;])')
_MATRIX_BEGINS = "!series_matrix_table_begin"
_CHARACTERISTICS = "!Sample_characteristics_"
# The other lines are about protocols, contacts and files.
_DESCRIPTIONS = {"!Sample_geo_accession": "id", "!Sample_title": "title", "!Sample_source_name_ch1": "source_name"}


def series_separator(file: IO[str]) -> str | None:
    """A tab, unless a spreadsheet has saved it; None if the file is no series matrix."""
    found = _FIRST_LINE.match(file.read(200))
    file.seek(0)
    return found[1] if found else None


def read_annotations(file: IO[str], source: str) -> list[str]:
    """The lines above the matrix. The file is left at the matrix's header."""
    lines = []
    size = 0
    while line := file.readline(limits.MOST["characters in a line"]):
        size += len(line)
        limits.check(size, "unpacked bytes", source)
        lines.append(line)
        if line.lstrip('" ').startswith(_MATRIX_BEGINS):
            return lines
    raise InputError(f"{source} ends before its {_MATRIX_BEGINS} line. Download it again.")


def sample_table(file: IO[str], sep: str, source: str) -> IO[str]:
    """As CSV: a row for each sample, and a column for each of its characteristics."""
    lines = [line for line in read_annotations(file, source) if line.lstrip('" ').startswith("!Sample_")]
    try:
        rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=sep, skipinitialspace=True)]
    except csv.Error as error:
        raise InputError(f"{source} has damaged sample annotations ({error}). Download it again.") from None
    described = {key: cells for key, *cells in rows}
    accessions = list(filter(None, described.get("!Sample_geo_accession", ())))
    if not accessions:
        raise InputError(f"{source} has no !Sample_geo_accession line. Download it again.")
    samples: list[dict[str, str]] = [{} for _ in accessions]
    for key, name in _DESCRIPTIONS.items():
        for sample, cell in zip(samples, described.get(key, ()), strict=False):
            sample[name] = cell
    times_seen: list[Counter[str]] = [Counter(list(sample)) for sample in samples]
    for key, *cells in (row for row in rows if row[0].startswith(_CHARACTERISTICS)):
        # Where a sample lacks a characteristic its later ones move up a line, so each cell goes by its own tag.
        for sample, seen, cell in zip(samples, times_seen, cells, strict=False):
            if cell:
                name, value = _tagged(cell, channel=key.removeprefix(_CHARACTERISTICS))
                seen[name] += 1
                sample[name if seen[name] == 1 else f"{name} {seen[name]}"] = value
    return io.StringIO(pd.DataFrame(samples).to_csv(index=False, lineterminator="\n"))


def _tagged(cell: str, channel: str) -> tuple[str, str]:
    """`age: 61` as a name and a value. A tag may itself hold a colon, as in `status (1:dead): 1`."""
    found = re.fullmatch(r"((?:[^:(]|\([^)]*\))+):(.*)", cell) or re.fullmatch(r"([^:]+):(.*)", cell)
    name, value = (found[1].strip(), found[2].strip()) if found else ("characteristics", cell)
    return (name if channel == "ch1" else f"{name} {channel}"), value
