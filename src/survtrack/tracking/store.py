"""Opening MLflow's store, and what it takes."""

import contextlib
import logging
import math
import os
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import filelock
import mlflow
from mlflow import MlflowClient
from mlflow.entities import Metric

from survtrack.core.machine_cache import cache_folder
from survtrack.core.output.git import ignore_file, ignore_folder
from survtrack.core.output.writing import write_whole
from survtrack.study.design.config import TrackingConfig
from survtrack.tracking.locations import local_folder, sqlite_file
from survtrack.tracking.moving import ARTIFACTS, PROJECT_TAG, follow_move

# Without this tag, the UI opens an experiment on its page for language models.
_KIND = {"mlflow.experimentKind": "custom_model_development"}
# The one that `mlflow run` uses.
_DEFAULT_EXPERIMENT = "0"


def open_client(uri: str) -> MlflowClient:
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    # In an environment without pip, it would warn of that for every model.
    logging.getLogger("mlflow.utils.environment").setLevel(logging.ERROR)
    # By default MLflow waits minutes for a server that is down.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "30")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    database = sqlite_file(uri)
    with _one_at_a_time(uri):
        if database:
            ignore_file(database)
        is_new = database is not None and not database.exists()
        if database and is_new:
            write_whole(database, _empty_database())
        client = MlflowClient(uri, registry_uri=os.environ.get("MLFLOW_REGISTRY_URI") or uri)
        if database and is_new:
            client.set_experiment_tag(_DEFAULT_EXPERIMENT, PROJECT_TAG, database.parent.as_uri())
        if database:
            follow_move(database)
    return client


def experiment_id(client: MlflowClient, name: str) -> str:
    """Artifacts of a new experiment in a SQLite store go beside the database."""
    with _one_at_a_time(client.tracking_uri):
        found = client.get_experiment_by_name(name)
        if found and found.lifecycle_stage == "active":
            return found.experiment_id
        if found:
            _free_name(client, found.experiment_id, name)
        database = sqlite_file(client.tracking_uri)
        if database is None:
            return client.create_experiment(name, None, _KIND)
        project = database.parent
        return client.create_experiment(name, (project / ARTIFACTS).as_uri(), _KIND | {PROJECT_TAG: project.as_uri()})


def artifact_folder(client: MlflowClient, run_id: str) -> Path | None:
    """Where a run's artifacts go, if that is on this machine. Git is told to ignore it."""
    if client.tracking_uri.startswith("http"):
        return None
    folder = local_folder(client.get_run(run_id).info.artifact_uri)
    if folder:
        # A run's are in STORE/RUN/artifacts. A store that the user chose may hold their own files too.
        store = folder.parents[1]
        database = sqlite_file(client.tracking_uri)
        is_our_store = database is not None and store == database.parent / ARTIFACTS
        ignore_folder(store if is_our_store else folder.parent)
    return folder


def takes_subjects(client: MlflowClient, run_id: str, config: TrackingConfig) -> bool:
    """Whether a run's artifacts may hold subjects' rows, which leave this machine only if asked."""
    return bool(artifact_folder(client, run_id)) or config.upload_patient_data


def as_metrics(values: Mapping[str, float], seconds: float, step: int = 0) -> list[Metric]:
    """MLflow would clip infinity, so only finite values are kept."""
    return [Metric(key, value, int(seconds * 1000), step) for key, value in values.items() if math.isfinite(value)]


def _free_name(client: MlflowClient, deleted: str, name: str) -> None:
    """A deleted experiment keeps its name, and only a live one can be renamed."""
    client.restore_experiment(deleted)
    client.rename_experiment(deleted, f"{name} (deleted, id {deleted})")
    client.delete_experiment(deleted)


@contextlib.contextmanager
def _one_at_a_time(uri: str) -> Iterator[None]:
    database = sqlite_file(uri)
    with filelock.FileLock(f"{database}.opening") if database else contextlib.nullcontext():
        yield


def _empty_database() -> bytes:
    """MLflow takes seconds to build one, so a copy is kept for each of its versions."""
    folder = cache_folder("databases")
    if folder is None:
        return _build_database()
    kept = folder / f"mlflow-{mlflow.__version__}.db"
    with contextlib.suppress(OSError):
        return kept.read_bytes()
    content = _build_database()
    with contextlib.suppress(OSError):
        write_whole(kept, content)
    return content


def _build_database() -> bytes:
    """MLflow builds a database in many steps, and cannot open one that was cut short. So build it aside."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        built = Path(folder) / "mlflow.db"
        MlflowClient(f"sqlite:///{built.as_posix()}")
        with contextlib.closing(sqlite3.connect(built, autocommit=True)) as connection:
            # The default experiment names the working directory. MLflow makes it again wherever a copy is opened.
            connection.execute("DELETE FROM experiments")
            connection.execute("VACUUM")
            return connection.serialize()
