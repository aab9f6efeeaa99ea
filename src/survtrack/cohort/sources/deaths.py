"""A source's own columns of deaths that compete with the event."""

from typing import Any

from survtrack.cohort.config import DataConfig
from survtrack.cohort.sources.source import Source
from survtrack.files.names import name_key
from survtrack.files.table import Table


def source_deaths(table: Table[DataConfig], source: Source) -> dict[str, Any]:
    """The data options that read them, unless the user has named other columns or dropped these."""
    config = table.config
    deaths = source.deaths
    if deaths is None or config.competing_columns or config.event is None:
        return {}
    if name_key(config.event) not in map(name_key, deaths.events):
        return {}
    dropped = set(map(table.names.find, config.drop))
    for options in deaths.options:
        name = table.names.find(options.get("competing_time") or options["competing_event"])
        if name and name not in dropped and table.texts(name).notna().any():
            return options
    if deaths.lacking:
        table.note(deaths.lacking)
    return {}
