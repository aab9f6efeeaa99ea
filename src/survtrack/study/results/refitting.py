"""Fits a model of a finished study on all of its rows, and saves it beside the others."""

import logging
from pathlib import Path

from survtrack.core import cache
from survtrack.core.errors import InputError
from survtrack.study.design.own_models import import_paths
from survtrack.study.design.plan import Plan, make_plan
from survtrack.study.results import origin
from survtrack.study.results.compared_models import EXTRA_MODELS
from survtrack.study.results.manifest import Manifest
from survtrack.study.results.writing import ResultsFolder
from survtrack.study.running.execution import Executor
from survtrack.study.running.tasks import Task, TaskResult

logger = logging.getLogger("survtrack")


def _same_plan(manifest: Manifest, label: str) -> Plan:
    """A fit to other rows, or by other code, would not be the model whose scores the study reports."""
    fact = f"The study did not save model {label!r}, and it cannot be fitted now:"
    remedy = f"Run the study again with --choose {label}."
    if any(import_paths(manifest.config.model_dump())):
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


def fit_and_save(path: Path, manifest: Manifest, label: str) -> None:
    plan = _same_plan(manifest, label)
    logger.warning("Fitting %s on all of the study's rows. It is kept in %s.", label, path / EXTRA_MODELS / label)
    folder = ResultsFolder(path, plan)
    task = next(Task(candidate, None) for candidate in plan.candidates if candidate.label == label)
    with folder.files.locked(), cache.reading_from(folder.pseudo_values):
        [(_, result)] = Executor(plan, folder.files, folder.pseudo_values).run([task])
        if not isinstance(result, TaskResult):
            raise InputError(f"Model {label!r} could not be fitted on {result.message}")
        assert result.model is not None
        folder.write_model(label, result.model, result.search.params, f"{EXTRA_MODELS}/{label}")
