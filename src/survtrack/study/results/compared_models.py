"""Any model that a study compared, as a saved model. One that the study did not save is fitted when first needed."""

from pathlib import Path

from survtrack.core.errors import InputError, suggestion
from survtrack.study.results.manifest import read_manifest
from survtrack.study.results.saved_model import MODEL_FOLDER, PIPELINE_FILE

EXTRA_MODELS = "models"


def model_folder(folder: Path, label: str | None) -> Path:
    """What `SavedModel.load` takes for the model with that label. With none, it is the chosen model."""
    if label is None:
        return folder
    manifest = read_manifest(folder)
    if not manifest.is_finished:
        raise InputError(f"The study in {folder} has not finished. Run the same command again to resume it.")
    if label == manifest.chosen:
        return folder / MODEL_FOLDER
    saved = [file.parent.name for file in folder.glob(f"{EXTRA_MODELS}/*/{PIPELINE_FILE}")]
    known = list(dict.fromkeys([*manifest.candidates, *saved]))
    if label not in known:
        raise InputError(f"The study in {folder} has no model {label!r}. {suggestion(label, known)}")
    if label in manifest.failures:
        raise InputError(f"Model {label!r} failed in the study ({manifest.failures[label]}). Give another --model.")
    if label not in saved:
        # Only now are the search and its libraries loaded.
        from survtrack.study.results.refitting import fit_and_save

        fit_and_save(folder, manifest, label)
    return folder / EXTRA_MODELS / label
