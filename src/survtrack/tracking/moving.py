"""MLflow records where artifacts lie by absolute paths. These follow a project folder that is moved or copied."""

import contextlib
import re
import sqlite3
from pathlib import Path

from survtrack.tracking.locations import local_folder

ARTIFACTS = "mlartifacts"
# On each experiment that survtrack made: the database's folder, as a URI.
PROJECT_TAG = "survtrack.project_folder"
# survtrack's place for artifacts, and that of `mlflow run`, within the project folder.
_WITHIN_PROJECT = re.compile(rf".*/({ARTIFACTS}|mlruns/\d+)")
_EXPERIMENTS = """
    SELECT experiments.experiment_id, artifact_location, value FROM experiments
    LEFT JOIN experiment_tags ON experiment_tags.experiment_id = experiments.experiment_id AND key = ?
"""
_IN_EXPERIMENT = "experiment_id = ?"
_OF_ITS_RUNS = f"run_id IN (SELECT run_uuid FROM runs WHERE {_IN_EXPERIMENT})"
_LOCATIONS = (
    ("runs", "artifact_uri", _IN_EXPERIMENT),
    ("logged_models", "artifact_location", _IN_EXPERIMENT),
    ("model_versions", "source", _OF_ITS_RUNS),
    ("model_versions", "storage_location", _OF_ITS_RUNS),
)


def follow_move(database: Path) -> None:
    """MLflow has no call that changes a location, so this writes to its tables."""
    project = database.parent
    with contextlib.closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        for experiment, location, tag in connection.execute(_EXPERIMENTS, (PROJECT_TAG,)).fetchall():
            old = local_folder(location or "")
            found = old and _WITHIN_PROJECT.fullmatch(old.as_posix())
            if not old or not found:
                continue
            new = project / found[1]
            if tag is None:
                has_moved = _has_come_along(connection, experiment, old, new)
            else:
                has_moved = tag != project.as_uri() and old == Path(local_folder(tag) or "", found[1])
            if has_moved:
                _relocate(connection, experiment, old, new)
                retag = f"UPDATE experiment_tags SET value = ? WHERE key = ? AND {_IN_EXPERIMENT}"
                connection.execute(retag, (project.as_uri(), PROJECT_TAG, experiment))


def _has_come_along(connection: sqlite3.Connection, experiment: int, old: Path, new: Path) -> bool:
    """For an experiment of release 0.1, or the user's. Theirs may name a folder that is not yet made, or mounted."""
    if old.exists():
        return False
    runs = connection.execute(f"SELECT run_uuid FROM runs WHERE {_IN_EXPERIMENT}", (experiment,)).fetchall()
    return any((new / run).is_dir() for (run,) in runs)


def _relocate(connection: sqlite3.Connection, experiment: int, old: Path, new: Path) -> None:
    """What has come along is found here. New runs' artifacts go here whether or not the older ones came."""
    connection.execute(
        f"UPDATE experiments SET artifact_location = ? WHERE {_IN_EXPERIMENT}", (new.as_uri(), experiment)
    )
    for table, column, within in _LOCATIONS:
        rows = connection.execute(f"SELECT DISTINCT {column} FROM {table} WHERE {within}", (experiment,)).fetchall()
        update = f"UPDATE {table} SET {column} = ? WHERE {column} = ? AND {within}"
        for (location,) in rows:
            place = local_folder(location or "")
            if place is None or not place.is_relative_to(old):
                continue
            moved = new / place.relative_to(old)
            if moved.exists():
                connection.execute(update, (moved.as_uri(), location, experiment))
