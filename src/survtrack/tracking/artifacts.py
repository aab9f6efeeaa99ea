"""Which of a study's files go to MLflow, and the registry."""

import base64
import hashlib
import logging
import tempfile
from collections.abc import Mapping
from pathlib import Path

from mlflow import MlflowClient

from survtrack.core.errors import listed
from survtrack.core.output.ownership import OwnedFolder, Sharing
from survtrack.study.design.config import StudyConfig
from survtrack.study.results.manifest import MANIFEST
from survtrack.study.results.reading import REPORT, StudyResult
from survtrack.study.results.saved_model import SavedModel
from survtrack.tracking.store import artifact_folder, takes_subjects

_POLICY = "default-src 'none';"
_SCROLLING = """
for (const link of document.querySelectorAll('a[href^="#"]')) {
  link.onclick = () => { document.getElementById(link.getAttribute("href").slice(1)).scrollIntoView(); return false; };
}
"""

logger = logging.getLogger("survtrack")


def log_artifacts(
    client: MlflowClient, run_id: str, result: StudyResult, config: StudyConfig, tags: Mapping[str, str]
) -> tuple[str | None, str | None]:
    """Returns the logged model's id, and what stood in the way of registering it. Either may be None.

    Subjects' rows, in a table or a model, leave this machine only if asked.
    """
    may_hold_subjects = takes_subjects(client, run_id, config.tracking)
    if result.chosen is None:
        return None, "no model could be chosen."
    saved = SavedModel.load(result.folder)
    if not may_hold_subjects and saved.pipeline.holds_training_rows():
        obstacle = (
            f"{result.chosen} holds training subjects' data, so it was not sent to the tracking server. "
            "To send it, run the same command with tracking.upload_patient_data=true. "
            "Or pick a model that holds none, such as auto or cox, with --choose."
        )
        if not config.register_as:
            logger.warning(obstacle)
        return None, obstacle
    from survtrack.tracking.logged_models import MODEL_HASH, log_model, register

    facts = {**tags, MODEL_HASH: saved.hash, "survtrack.model": result.chosen}
    with tempfile.TemporaryDirectory() as scratch:
        sent = saved if may_hold_subjects else saved.shareable_copy(Path(scratch))
        logged = log_model(client, run_id, sent, facts)
    client.set_tag(run_id, "survtrack.model_uri", logged.model_uri)
    if not config.register_as:
        return logged.model_id, None
    if doubt := _doubt(result.chosen, saved, config):
        return logged.model_id, (
            f"the best model, {result.chosen}, {doubt}. To register it, or another, run the same command "
            f"with --choose and one of: {listed(result.means.index, 30)}."
        )
    version = register(client, config.register_as, logged, facts)
    logger.warning("Registered %s as models:/%s/%s.", result.chosen, config.register_as, version)
    return logged.model_id, None


def log_files(client: MlflowClient, run_id: str, folder: Path, may_hold_subjects: bool) -> None:
    """Only what survtrack wrote is sent."""
    artifact_folder(client, run_id)
    sharings = (Sharing.ANYWHERE, Sharing.LOCALLY) if may_hold_subjects else (Sharing.ANYWHERE,)
    for name in OwnedFolder(folder).files(*sharings):
        if name == REPORT:
            log_report(client, run_id, folder)
        else:
            client.log_artifact(run_id, str(folder / name), name.rpartition("/")[0] or None)


def log_report(client: MlflowClient, run_id: str, folder: Path) -> None:
    """MLflow shows a page in a sandbox that cannot follow a link, even within the page. So its copy scrolls instead."""
    digest = base64.b64encode(hashlib.sha256(_SCROLLING.encode()).digest()).decode()
    page = (folder / REPORT).read_text("utf-8")
    page = page.replace(_POLICY, f"{_POLICY} script-src 'sha256-{digest}';", 1)
    client.log_text(run_id, page.replace("</body>", f"<script>{_SCROLLING}</script>\n</body>", 1), REPORT)


def _doubt(label: str, saved: SavedModel, config: StudyConfig) -> str | None:
    """Why the best model may not be the one that the user meant to register."""
    if config.choose:
        return None
    if not saved.pipeline.inputs():
        return "uses no covariates"
    if config.models and label not in config.models:
        return "is not among the models that you listed"
    return None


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
