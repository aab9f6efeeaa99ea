"""Run a study on every cohort of a grid of simulations."""

import logging
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from survtrack.core.cache import fingerprint
from survtrack.report.grid import write_grid_report
from survtrack.study.design.config import StudyConfig
from survtrack.study.design.plan import Plan, make_plan
from survtrack.study.design.provenance import recorded_config
from survtrack.study.grid.replications import replications
from survtrack.study.grid.results import GridResult, claimed_grid
from survtrack.study.running.execution import Executor, reuse_notes
from survtrack.study.running.tasks import Task, TaskResult
from survtrack.tracking.locations import without_credentials

logger = logging.getLogger("survtrack")


def run_grid(config: StudyConfig, out: str | Path | None, progress: bool = True) -> GridResult:
    """Each finished task is saved, so the same call resumes. No model is refitted or kept."""
    cohorts = list(replications(config))
    first = make_plan(cohorts[0][1])
    folder = Path(out or f"runs/grid-{fingerprint(recorded_config(config))[:8]}")
    rows: list[dict[str, Any]] = []
    failures: dict[str, str] = {}
    finished = 0.0
    notes: list[str] = []
    reused: list[Task] = []
    with claimed_grid(folder, config, notes) as (files, manifest):
        for place, single in tqdm(cohorts, unit="cohort", smoothing=0, leave=False, disable=not progress):
            plan = make_plan(single)
            tasks = [Task(candidate, split) for candidate in plan.candidates for split in plan.splits]
            arrived = dict(Executor(plan, files, folder, f"tasks/{plan.fingerprint}", reused).run(tasks))
            for task in tasks:
                if isinstance(done := arrived[task], TaskResult) and task.split:
                    at = place | {"model": task.candidate.label, "repeat": task.split.repeat, "fold": task.split.fold}
                    rows += [at | {"metric": metric, "value": value} for metric, value in done.scores.values.items()]
                    finished = max(finished, done.finished)
                elif not isinstance(done, TaskResult):
                    where = ", ".join(f"{key} {value}" for key, value in place.items())
                    failures.setdefault(task.candidate.label, f"{where}, {done.message}")
        result = GridResult(folder, manifest, pd.DataFrame(rows), failures, notes + reuse_notes(reused))
        result.write(files)
        write_grid_report(result, files)
        if config.tracking.enabled:
            _track(first, result, finished)
    return result


def _track(first: Plan, result: GridResult, finished: float) -> None:
    try:
        from survtrack.tracking.grid import GridRuns

        GridRuns(first, result, finished).log()
    except Exception as error:
        message = "MLflow could not be written (%s). The results are whole; the same command logs them again."
        logger.warning(message, without_credentials(str(error)))
