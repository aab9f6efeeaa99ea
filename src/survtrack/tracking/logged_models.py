"""A study's model under MLflow's Models, and in its registry."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import LoggedModel, LoggedModelOutput
from mlflow.models import Model

from survtrack.core.output.git import ignore_folder
from survtrack.study.results.saved_model import SavedModel
from survtrack.tracking.locations import local_folder
from survtrack.tracking.serving import save_mlflow_model

MODEL_HASH = "survtrack.model_hash"


def log_model(client: MlflowClient, run_id: str, saved: SavedModel, tags: Mapping[str, str]) -> LoggedModel:
    """Once for each run and model. A study that gains a better model logs it beside the old one."""
    experiment = client.get_run(run_id).info.experiment_id
    for found in client.search_logged_models([experiment], f"tags.`{MODEL_HASH}` = '{tags[MODEL_HASH]}'"):
        if found.source_run_id == run_id and found.status == "READY":
            return found
    params = {name: str(value) for name, value in saved.card.tuned.items()}
    logged = client.create_logged_model(experiment, saved.card.model, run_id, dict(tags), params, "survival")
    folder = local_folder(logged.artifact_location)
    if folder and not client.tracking_uri.startswith("http"):
        ignore_folder(folder.parent)
    with tempfile.TemporaryDirectory() as scratch:
        built = Path(scratch) / "model"
        save_mlflow_model(saved, built, Model(run_id=run_id, model_id=logged.model_id))
        client.log_model_artifacts(logged.model_id, str(built))
    client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, 0)])
    return client.finalize_logged_model(logged.model_id, "READY")


def register(client: MlflowClient, name: str, logged: LoggedModel, tags: dict[str, str]) -> str:
    """The version that holds this model, made unless an earlier run of the study made it."""
    if not client.search_registered_models(f"name = '{name}'"):
        client.create_registered_model(name)
    for version in client.search_model_versions(f"name = '{name}'"):
        if all(version.tags.get(key) == tags[key] for key in (MODEL_HASH, "survtrack.study_id")):
            return version.version
    # A source of models:/ID would be looked up in MLflow's default store, which need not be this one.
    source = logged.artifact_location
    return client.create_model_version(name, source, logged.source_run_id, tags, model_id=logged.model_id).version
