"""Runs tasks here or in worker processes, and saves each result as it arrives."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import joblib

from survtrack.core import storage
from survtrack.core.files import write_whole
from survtrack.study.plan import Plan
from survtrack.study.tasks import Task, TaskFailure, TaskResult, run_task

# Rows x columns x fits past which even quick models repay the seconds that workers take to start.
_LARGE_STUDY = 2e7


@dataclass(frozen=True)
class Executor:
    plan: Plan
    task_folder: Path
    cache_folder: Path

    def run(self, tasks: list[Task]) -> Iterator[tuple[Task, TaskResult | TaskFailure]]:
        """Every task's result, in any order. One that is already on disk is not computed again."""
        saved = [task for task in tasks if self._path(task).exists()]
        waiting = [task for task in tasks if task not in saved]
        # Workers that have grown are replaced, which is routine and loses nothing.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
        pool = joblib.Parallel(self._jobs(waiting), return_as="generator_unordered", batch_size=1)
        # Calling the pool starts its workers, which then load while the caller handles the saved results.
        computed = pool(joblib.delayed(_numbered)(i, self.plan, t, self.cache_folder) for i, t in enumerate(waiting))
        return self._collect(saved, waiting, computed)

    def _collect(
        self, saved: list[Task], waiting: list[Task], computed: Iterator[tuple[int, TaskResult | TaskFailure]]
    ) -> Iterator[tuple[Task, TaskResult | TaskFailure]]:
        for task in saved:
            yield task, storage.load(self._path(task), TaskResult)
        for number, result in computed:
            if isinstance(result, TaskResult):
                write_whole(self._path(waiting[number]), storage.to_bytes(result))
            yield waiting[number], result

    def _path(self, task: Task) -> Path:
        return self.task_folder / task.file_name

    def _jobs(self, tasks: list[Task]) -> int:
        if self.plan.config.jobs:
            return self.plan.config.jobs if tasks else 1
        fits = sum(1 + task.candidate.trials * self.plan.config.inner_folds for task in tasks)
        is_large = fits * self.plan.cohort.features.size > _LARGE_STUDY
        if is_large or any(task.candidate.is_slow for task in tasks):
            return min(joblib.cpu_count(), len(self.plan.splits) * len(self.plan.candidates))
        return 1


def _numbered(number: int, plan: Plan, task: Task, cache_folder: Path) -> tuple[int, TaskResult | TaskFailure]:
    return number, run_task(plan, task, cache_folder)
