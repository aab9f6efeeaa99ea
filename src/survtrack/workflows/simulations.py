"""The members of a grid of simulations. Only their scores are kept."""

from typing import Any

import pandas as pd

from survtrack.core.cache import fingerprint
from survtrack.core.output.ownership import OwnedFolder
from survtrack.report.grid import write_grid_report
from survtrack.study.design.config import StudyConfig
from survtrack.study.design.plan import make_plan
from survtrack.study.design.provenance import recorded_config
from survtrack.study.grid.replications import CELL, replications
from survtrack.study.grid.results import GridResult
from survtrack.study.results.manifest import Record
from survtrack.study.running.execution import Executor, reuse_notes
from survtrack.study.running.tasks import Task, TaskResult
from survtrack.tracking.durations import WorkingTime


class Simulations:
    def __init__(self, config: StudyConfig) -> None:
        self.config = config
        self.cohorts = list(replications(config))
        make_plan(self.cohorts[0][1])
        self.identity = fingerprint(recorded_config(config))
        self.rows: list[dict[str, Any]] = []
        self.failures: dict[str, str] = {}
        self.reused: list[Task] = []
        self.time = WorkingTime()

    def __len__(self) -> int:
        return len(self.cohorts)

    def run(self, number: int, files: OwnedFolder) -> None:
        place, single = self.cohorts[number]
        plan = make_plan(single)
        tasks = [Task(candidate, split) for candidate in plan.candidates for split in plan.splits]
        arrived = dict(Executor(plan, files, files.path, f"tasks/{plan.fingerprint}", self.reused).run(tasks))
        for task in tasks:
            done = arrived[task]
            if not isinstance(done, TaskResult):
                where = ", ".join(f"{key} {value}" for key, value in place.items())
                self.failures.setdefault(task.candidate.label, f"{where}, {done.message}")
            elif task.split:
                at = place | {"model": task.candidate.label, "repeat": task.split.repeat, "fold": task.split.fold}
                self.rows += [at | {"metric": metric, "value": value} for metric, value in done.scores.values.items()]
                self.time.add(tuple(at[key] for key in (*CELL, "model")), done.finished, done.seconds)

    def finish(self, files: OwnedFolder, manifest: Record, notes: list[str]) -> GridResult:
        notes = notes + reuse_notes(self.reused)
        result = GridResult(files.path, manifest, pd.DataFrame(self.rows), self.failures, notes)
        write_grid_report(result, files)
        return result

    def log(self, result: GridResult) -> None:
        from survtrack.tracking.grid import log_simulations

        log_simulations(result, self.config, self.time)
