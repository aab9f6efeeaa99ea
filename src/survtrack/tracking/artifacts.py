"""Which of a study's files go to MLflow, and the registry."""

import logging
import tempfile
from collections.abc import Mapping
from pathlib import Path

from mlflow import MlflowClient

from survtrack.core.errors import listed
from survtrack.core.output.ownership import OwnedFolder, Sharing
from survtrack.study.design.config import StudyConfig
from survtrack.study.results.manifest import MANIFEST
from survtrack.study.results.reading import StudyResult
from survtrack.study.results.saved_model import SavedModel
from survtrack.tracking.store import artifact_folder

_MODEL_HASH = "survtrack.model_hash"

logger = logging.getLogger("survtrack")


def log_artifacts(
    client: MlflowClient, run_id: str, result: StudyResult, config: StudyConfig, tags: Mapping[str, str]
) -> str | None:
    """Returns what stood in the way of registering the model, if anything.

    Only what survtrack wrote is sent. Subjects' rows, in a table or a model, leave this machine only if asked.
    """
    may_hold_subjects = bool(artifact_folder(client, run_id)) or config.tracking.upload_patient_data
    sharings = (Sharing.ANYWHERE, Sharing.LOCALLY) if may_hold_subjects else (Sharing.ANYWHERE,)
    for name in OwnedFolder(result.folder).files(*sharings):
        client.log_artifact(run_id, str(result.folder / name), name.rpartition("/")[0] or None)
    if result.chosen is None:
        return "no model could be chosen."
    saved = SavedModel.load(result.folder)
    if not may_hold_subjects and saved.pipeline.holds_training_rows():
        obstacle = (
            f"{result.chosen} holds training subjects' data, so it was not sent to the tracking server. "
            "To send it, run the same command with tracking.upload_patient_data=true."
        )
        if not config.register_as:
            logger.warning(obstacle)
        return obstacle
    # A study that gains a better model logs it beside the old one, which a registered version may point to.
    place = f"models/{result.chosen.replace('+', '.')}"
    _log_model(client, run_id, saved, place)
    client.set_tag(run_id, "survtrack.model_uri", f"runs:/{run_id}/{place}")
    if not config.register_as:
        return None
    if doubt := _doubt(result.chosen, saved, config):
        return (
            f"the best model, {result.chosen}, {doubt}. To register it, or another, run the same command "
            f"with --choose and one of: {listed(result.means.index, 30)}."
        )
    facts = {**tags, _MODEL_HASH: saved.hash, "survtrack.model": result.chosen}
    source = f"{client.get_run(run_id).info.artifact_uri}/{place}"
    version = _register(client, config.register_as, run_id, source, facts)
    logger.warning("Registered %s as models:/%s/%s.", result.chosen, config.register_as, version)
    return None


def _doubt(label: str, saved: SavedModel, config: StudyConfig) -> str | None:
    """Why the best model may not be the one that the user meant to register."""
    if config.choose:
        return None
    if not saved.pipeline.inputs():
        return "uses no covariates"
    if config.models and label not in config.models:
        return "is not among the models that you listed"
    return None


def _log_model(client: MlflowClient, run_id: str, saved: SavedModel, place: str) -> None:
    from survtrack.tracking.serving import save_mlflow_model

    with tempfile.TemporaryDirectory() as scratch:
        save_mlflow_model(saved, Path(scratch) / "model")
        client.log_artifacts(run_id, str(Path(scratch) / "model"), place)


def _register(client: MlflowClient, name: str, run_id: str, source: str, tags: dict[str, str]) -> str:
    """The version that holds this model, made unless an earlier run of the study made it."""
    if not client.search_registered_models(f"name = '{name}'"):
        client.create_registered_model(name)
    for version in client.search_model_versions(f"name = '{name}'"):
        if all(version.tags.get(key) == tags[key] for key in (_MODEL_HASH, "survtrack.study_id")):
            return version.version
    return client.create_model_version(name, source, run_id, tags).version


def download_study(client: MlflowClient, model_uri: str, folder: Path) -> None:
    """The manifest and scores of the study behind `models:/NAME/VERSION`, `NAME/latest` or `NAME@ALIAS`."""
    reference = model_uri.removeprefix("models:/")
    name, _, number = reference.partition("/")
    if "@" in reference:
        version = client.get_model_version_by_alias(*reference.split("@", 1))
    elif number.lower() == "latest":
        version = max(client.get_registered_model(name).latest_versions, key=lambda each: int(each.version))
    else:
        version = client.get_model_version(name, number)
    for file in (MANIFEST, "scores.csv"):
        client.download_artifacts(version.run_id, file, str(folder))
