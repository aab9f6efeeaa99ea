"""Any model that a study compared, as a saved model. One that the study did not save is fitted when first needed."""

import logging
from pathlib import Path

from survtrack.core import cache
from survtrack.core.errors import InputError, suggestion
from survtrack.study.design.plan import Plan, make_plan
from survtrack.study.results import origin
from survtrack.study.results.manifest import Manifest, read_manifest
from survtrack.study.results.saved_model import MODEL_FOLDER, PIPELINE_FILE
from survtrack.study.results.writing import EXTRA_MODELS, ResultsFolder
from survtrack.study.running.execution import Executor
from survtrack.study.running.tasks import Task, TaskResult

logger = logging.getLogger("survtrack")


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
        _fit_and_save(folder, _same_plan(manifest, label), label)
    return folder / EXTRA_MODELS / label


def _same_plan(manifest: Manifest, label: str) -> Plan:
    """A fit to other rows, or by other code, would not be the model whose scores the study reports."""
    fact = f"The study did not save model {label!r}, and it cannot be fitted now:"
    remedy = f"Run the study again with --choose {label}."
    if _names_code(manifest):
        raise InputError(f"{fact} the study names code of your own, which a results folder may not run. {remedy}")
    if not origin.has_same_code(manifest):
        raise InputError(f"{fact} survtrack or its libraries have changed. {remedy}")
    if not (manifest.config.data.table or manifest.config.simulation):
        raise InputError(f"{fact} its cohort was given in memory. {remedy}")
    try:
        plan = make_plan(manifest.config.model_copy(update={"jobs": 1}))
    except (InputError, OSError) as error:
        raise InputError(f"{fact} its data cannot be read. {error} Put the files back where they were.") from None
    settings = {candidate.label: candidate.fingerprint for candidate in plan.candidates}
    if plan.fingerprint != manifest.fingerprint or settings.get(label) != manifest.candidates[label]:
        raise InputError(f"{fact} its files have changed since. Restore them, or run a new study.")
    return plan


def _names_code(manifest: Manifest) -> bool:
    config = manifest.config
    variants = [own for each in (config.ablations or {}).values() for own in (each or {}).values()]
    return any(own and ":" in (own.model or "") for own in [*config.settings.values(), *variants])


def _fit_and_save(path: Path, plan: Plan, label: str) -> None:
    logger.warning("Fitting %s on all of the study's rows. It is kept in %s.", label, path / EXTRA_MODELS / label)
    folder = ResultsFolder(path, plan)
    task = next(Task(candidate, None) for candidate in plan.candidates if candidate.label == label)
    with folder.files.locked(), cache.reading_from(folder.pseudo_values):
        [(_, result)] = Executor(plan, folder.files, folder.pseudo_values).run([task])
        if not isinstance(result, TaskResult):
            raise InputError(f"Model {label!r} could not be fitted on {result.message}")
        assert result.model is not None
        folder.write_model(label, result.model, result.search.params, f"{EXTRA_MODELS}/{label}")
