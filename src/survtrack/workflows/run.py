"""Run a study from its config to its report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from survtrack.analyses.base import Analysis, ComparedStudy
from survtrack.analyses.contents import SECTIONS
from survtrack.analyses.running import choose_analyses, recorded_tables, run_analyses
from survtrack.cohort.cohort import Cohort
from survtrack.core import cache
from survtrack.core.errors import InputError
from survtrack.core.trust import trusting
from survtrack.files.in_memory import is_frame, offering
from survtrack.report.page import write_report
from survtrack.storage import archive
from survtrack.study.design.frames import without_frames
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import Plan, make_plan
from survtrack.study.grid.results import GridResult
from survtrack.study.results.caveats import score_notes
from survtrack.study.results.comparison import Comparison
from survtrack.study.results.reading import StudyResult
from survtrack.study.results.saved_model import MODEL_FOLDER, PIPELINE_FILE
from survtrack.study.results.writing import ResultsFolder
from survtrack.study.running.execution import reuse_notes
from survtrack.study.running.preflight import check_own_models
from survtrack.study.running.tasks import TaskResult
from survtrack.study.running.warm_up import compiling_aside
from survtrack.tracking.scribe import Scribe
from survtrack.workflows.grid import run_grid
from survtrack.workflows.study_run import StudyRun

Results = Mapping[str, list[TaskResult]]


class NotRegisteredError(RuntimeError):
    """The study finished, but the model that was to be registered was not.

    Args:
        message: The cause, and a remedy.
        result: The study's results, which are whole. It is kept as the attribute `result`.

    Example:
        >>> try:
        ...     st.run_study("gbsg2", models="km", folds=2, register_as="risk", progress=False)
        ... except st.NotRegisteredError as error:
        ...     error.result.chosen
        'km'
    """

    def __init__(self, message: str, result: StudyResult | GridResult) -> None:
        super().__init__(message)
        self.result = result


def run_study(
    study: str | Path | Mapping[str, Any] | pd.DataFrame,
    out: str | Path | None = None,
    *,
    cohort: Cohort | None = None,
    progress: bool = True,
    **overrides: Any,
) -> StudyResult | GridResult:
    """Run a study, or resume it. A model that fails does not raise: it is named in the result's `failures`.

    Args:
        study: A YAML file, a shipped study's name, a table's file, a data frame, or the config itself as a mapping.
        out: The results folder. By default, one of the study's own under runs/.
        cohort: A cohort in memory, in place of the config's `data`.
        progress: Whether to show a progress bar.
        **overrides: Config keys, which may be dotted, as in `**{"data.time_unit": "days"}`. `models` may map labels
            to estimators, and `data` may hold data frames in place of files.

    Returns:
        The finished study, or for a grid of simulations its tables.

    Raises:
        InputError: For a mistake in the data or settings.
        NotRegisteredError: If `register_as` was given, and nothing was registered.

    Example:
        >>> result = st.run_study("gbsg2", "runs/a", models=["cox"], folds=3, trials=0, progress=False)
        >>> round(float(result.means.loc["cox", "c_index"]), 2)
        0.68
    """
    frames: dict[str, Any] = {}
    named = without_frames({"data": {"table": study}} if is_frame(study) else study, frames)
    config = load_config(named, without_frames(overrides, frames))
    with offering(frames):
        if config.is_grid and cohort is None:
            return run_grid(config, out, progress)
        return run_plan(make_plan(config, cohort), out, progress)


def run_plan(plan: Plan, out: str | Path | None, progress: bool = True, scribe: Scribe | None = None) -> StudyResult:
    """Without a `scribe`, MLflow is written by this process."""
    if plan.config.register_as and not plan.config.tracking.enabled:
        raise InputError("--register-as needs MLflow. Leave out tracking.enabled=false.")
    analyses = choose_analyses(plan)
    own_code = check_own_models(plan)
    folder = ResultsFolder(Path(out) if out else _default_folder(plan), plan)
    with trusting(own_code), compiling_aside(plan), StudyRun.opened(folder, progress, scribe) as run:
        results = run.cross_validate()
        comparison = _compare(run, results)
        chosen = _save_model(run, results, comparison)
        # Tuned settings may have brought in other classes than the defaults did.
        with trusting(archive.foreign_code(folder.path / MODEL_FOLDER / PIPELINE_FILE) if chosen else []):
            notes = _analyse(run, analyses, results, chosen)
            return _publish(run, chosen, notes)


def _compare(run: StudyRun, results: Results) -> Comparison:
    comparison = Comparison(run.plan, results)
    run.folder.write_tables(results, comparison)
    return comparison


def _save_model(run: StudyRun, results: Results, comparison: Comparison) -> str | None:
    """Tune and fit the chosen or the best model on all rows, and save it. Returns its label if that worked."""
    label = run.plan.config.choose or comparison.best()
    elsewhere = {candidate.label for candidate in run.plan.candidates if candidate.predictions_file}
    if label in elsewhere:
        run.folder.notes.append(f"{label} was fitted elsewhere, so the best of the other models is saved instead.")
        label = Comparison(run.plan, {name: own for name, own in results.items() if name not in elsewhere}).best()
    if label is None or label in run.failures:
        return None
    final = run.on_all_rows(label)
    if final is None or final.model is None:
        return None
    run.folder.write_model(label, final.model, final.search.params)
    return label


def _analyse(run: StudyRun, analyses: list[Analysis], results: Results, chosen: str | None) -> list[str]:
    """Returns the notes for the user."""
    study = ComparedStudy(run.plan, results, chosen, score_notes(run.plan, results), run.refitted, run.executor)
    tables = run_analyses(analyses, study, run.failures)
    run.folder.write_extra_tables(recorded_tables(run.results) | tables)
    run.folder.write_extra_models(study.extra_models)
    return study.notes


def _publish(run: StudyRun, chosen: str | None, notes: list[str]) -> StudyResult:
    """Finish the record, draw the report, and hand both to MLflow."""
    run.folder.finish(chosen, run.failures, notes + reuse_notes(run.executor.reused))
    run.tracker.add_results(run.folder.path)
    result = StudyResult(run.folder.path)
    write_report(result, SECTIONS, run.folder.files)
    run.tracker.finish()
    name = run.plan.config.register_as
    if name and run.tracker.obstacle:
        raise NotRegisteredError(f"Nothing was registered as {name}: {run.tracker.obstacle}", result)
    return result


def _default_folder(plan: Plan) -> Path:
    """The same study always gets the same folder, and no other study does."""
    settings = cache.fingerprint(plan.fingerprint, [(each.label, each.fingerprint) for each in plan.candidates])
    name = "".join(letter if letter.isalnum() else "-" for letter in plan.config.name)
    return Path("runs") / f"{name}-{settings[:8]}"
