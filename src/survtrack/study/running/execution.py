"""Runs the tasks that have no saved result, and saves each result as it arrives."""

import contextlib
import itertools
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import joblib

from survtrack.core.errors import InputError
from survtrack.core.output.ownership import OwnedFolder
from survtrack.storage import archive
from survtrack.study.design.plan import Plan
from survtrack.study.running import workers
from survtrack.study.running.tasks import Task, TaskResult

# Rows x columns x fits past which even quick models repay the seconds that workers take to start.
_LARGE_STUDY = 2e7


@dataclass(frozen=True)
class Executor:
    plan: Plan
    folder: OwnedFolder
    cache_folder: Path
    within: str = "tasks"
    reused: list[Task] = field(default_factory=list)

    def run(self, tasks: list[Task]) -> workers.Arrivals:
        """Every task's result, in any order. Local workers start at once, and load while the caller goes on."""
        saved = {task: result for task in tasks if (result := self._saved(task))}
        self.reused.extend(saved)
        waiting = [task for task in tasks if task not in saved and not task.candidate.predictions_file]
        # A file of predictions may be on this machine alone.
        to_read = [task for task in tasks if task not in saved and task.candidate.predictions_file]
        if self.plan.config.scheduler and waiting:
            computed = workers.on_dask(self.plan, waiting, self.cache_folder, self.plan.config.scheduler)
        else:
            computed = workers.locally(self.plan, waiting, self.cache_folder, self._jobs(waiting))
        return self._collect(
            saved, itertools.chain(workers.locally(self.plan, to_read, self.cache_folder, 1), computed)
        )

    def _collect(self, saved: dict[Task, TaskResult], computed: workers.Arrivals) -> workers.Arrivals:
        yield from saved.items()
        for task, result in computed:
            if isinstance(result, TaskResult):
                name = f"{self.within}/{task.file_name}"
                # Whatever lies under a task's name is its damaged file.
                self.folder.claim(name)
                self.folder.write(name, archive.to_bytes(result))
            yield task, result

    def _saved(self, task: Task) -> TaskResult | None:
        """A damaged file counts as none, so that its task runs again."""
        with contextlib.suppress(FileNotFoundError, InputError):
            return archive.load(self.folder.path / self.within / task.file_name, TaskResult)
        return None

    def _jobs(self, tasks: list[Task]) -> int:
        if self.plan.config.jobs:
            return self.plan.config.jobs if tasks else 1
        fits = sum(1 + task.candidate.trials * self.plan.config.inner_folds for task in tasks)
        is_large = fits * self.plan.cohort.features.size > _LARGE_STUDY
        if is_large or any(task.candidate.is_slow for task in tasks):
            return min(joblib.cpu_count(), len(self.plan.splits) * len(self.plan.candidates))
        return 1


def reuse_notes(reused: list[Task]) -> list[str]:
    counts = Counter(task.candidate.label for task in reused)
    each = ", ".join(f"{label} {count:,}" for label, count in counts.items())
    return (
        [f"Resumed: {len(reused):,} saved tasks, computed by this same code, were reused ({each})."] if reused else []
    )
