"""Which of a study's files go to MLflow, and the registry."""

import logging
import tempfile
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlparse

from mlflow import MlflowClient

from survtrack.core.files import file_hash
from survtrack.study.config import StudyConfig
from survtrack.study.results import MANIFEST, StudyResult
from survtrack.study.saved_model import MODEL_FOLDER, SavedModel

_SUMMARIES = (MANIFEST, "*.csv", "report.html", "tables/*.csv", "paper/*")
_PER_SUBJECT = ("*.parquet", "tables/*.parquet")
_MODEL_HASH = "survtrack.model_hash"

logger = logging.getLogger("survtrack")


def log_artifacts(
    client: MlflowClient, run_id: str, result: StudyResult, config: StudyConfig, tags: Mapping[str, str]
) -> None:
    """Subjects' rows, in a table or inside a model, leave this machine only if the config says so."""
    location = client.get_run(run_id).info.artifact_uri
    is_local = urlparse(location).scheme in ("", "file") and not client.tracking_uri.startswith("http")
    may_hold_subjects = is_local or config.tracking.upload_patient_data
    for pattern in _SUMMARIES + _PER_SUBJECT * may_hold_subjects:
        for path in sorted(result.folder.glob(pattern)):
            client.log_artifact(run_id, str(path), pattern.rpartition("/")[0] or None)
    if result.chosen is None:
        return
    if not may_hold_subjects and SavedModel.load(result.folder).pipeline.holds_training_rows():
        logger.warning(
            "%s holds training subjects' data, so it was not sent to the tracking server%s. "
            "To send it, run the same command with tracking.upload_patient_data=true.",
            result.chosen,
            " or registered" if config.register_as else "",
        )
        return
    model_hash = file_hash(result.folder / MODEL_FOLDER / "model.npz")[:16]
    # A study that gains a better model logs it beside the old one, which a registered version may point to.
    place = f"models/{result.chosen.replace('+', '.')}"
    _log_model(client, run_id, result.folder / MODEL_FOLDER, place)
    client.set_tag(run_id, "survtrack.model_uri", f"runs:/{run_id}/{place}")
    if config.register_as:
        facts = {**tags, _MODEL_HASH: model_hash, "survtrack.model": result.chosen}
        version = _register(client, config.register_as, run_id, f"{location}/{place}", facts)
        logger.warning("Registered %s as models:/%s/%s.", result.chosen, config.register_as, version)


def _log_model(client: MlflowClient, run_id: str, model_folder: Path, place: str) -> None:
    from survtrack.tracking.serving import save_mlflow_model

    with tempfile.TemporaryDirectory() as scratch:
        save_mlflow_model(model_folder, Path(scratch) / "model")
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
    """The manifest and scores of the study behind `models:/NAME/VERSION` or `models:/NAME@ALIAS`."""
    reference = model_uri.removeprefix("models:/")
    if "@" in reference:
        version = client.get_model_version_by_alias(*reference.split("@", 1))
    else:
        version = client.get_model_version(*reference.partition("/")[::2])
    for name in (MANIFEST, "scores.csv"):
        client.download_artifacts(version.run_id, name, str(folder))
