"""Times of last contact that a source keeps in a second file."""

from pathlib import Path

import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.sources.source import Source
from survtrack.files.cells.labels import identifiers
from survtrack.files.formats.text import members
from survtrack.files.options import ReadOptions
from survtrack.files.reading import open_table
from survtrack.files.table import Table


def join_follow_up(table: Table[DataConfig], source: Source) -> None:
    """Gaps in the table's times of last contact are filled with each patient's latest follow-up."""
    described = source.follow_up
    patient = table.names.first(source.ids)
    if described is None or patient is None:
        return
    target = next((last for time, last in _time_columns(source) if table.names.find(time)), None)
    visits = _opened(table.source, described.file, source) if target else None
    if target is None or visits is None:
        return
    their_patient = visits.names.first(source.ids)
    their_time = visits.names.first(described.times)
    if not (their_patient and their_time):
        return
    latest = pd.Series(visits.numbers(their_time)).groupby(identifiers(visits.frame[their_patient]).array).max()
    joined = identifiers(table.frame[patient]).map(latest).astype(float)
    name = table.names.find(target)
    own = pd.Series(table.numbers(name) if name else float("nan"), table.frame.index)
    if (own.isna() & joined.notna()).any():
        table.set_columns({name or target: own.fillna(joined)})
        table.note(f"Where the table has no time of last follow-up, it is taken from {described.file}.")


def _time_columns(source: Source) -> list[tuple[str, str]]:
    return [(outcome["time"], outcome["last_seen"]) for outcome in source.outcomes]


def _opened(path: str, file: str, source: Source) -> Table[ReadOptions] | None:
    """From the same archive, or else the same folder."""
    if file in (Path(member).name for member in members(path)):
        return open_table(path, ReadOptions(sheet=file), source.ids, [])
    beside = Path(path).with_name(file)
    return open_table(str(beside), ReadOptions(), source.ids, []) if beside.is_file() else None
