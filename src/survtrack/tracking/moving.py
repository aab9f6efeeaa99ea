"""MLflow records where artifacts lie by absolute paths. These follow a project folder that is moved or copied."""

import contextlib
import re
import sqlite3
from pathlib import Path

from survtrack.tracking.locations import local_folder

ARTIFACTS = "mlartifacts"
# survtrack's place for artifacts, and that of `mlflow run`, within the project folder.
_WITHIN_PROJECT = re.compile(rf".*/((?:{ARTIFACTS}|mlruns/\d+)(?:/.*)?)")
_LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def follow_move(database: Path) -> None:
    """MLflow has no call that changes a location, so this writes to its tables."""
    with contextlib.closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        for table, column in _LOCATIONS:
            for (location,) in connection.execute(f"SELECT DISTINCT {column} FROM {table}").fetchall():
                if moved := _new_place(location or "", database.parent):
                    connection.execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", (moved, location))


def _new_place(location: str, project: Path) -> str | None:
    """What has come along is found here. New runs' artifacts go here whether or not the older ones came."""
    old = local_folder(location)
    found = old and _WITHIN_PROJECT.fullmatch(old.as_posix())
    if not found:
        return None
    new = project / found[1]
    return new.as_uri() if new != old and (found[1] == ARTIFACTS or new.exists()) else None
