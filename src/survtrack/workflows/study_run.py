"""A study while it runs: its tasks' results as they arrive, and everything that is told of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Self

from tqdm import tqdm

from survtrack.compose.pipeline import Pipeline
from survtrack.core import cache
from survtrack.core.output.ownership import Sharing
from survtrack.study.design.plan import Plan
from survtrack.study.results.writing import ResultsFolder
from survtrack.study.running.execution import Executor
from survtrack.study.running.tasks import Task, TaskResult
from survtrack.study.running.workers import Arrivals
from survtrack.tracking.scribe import Scribe
from survtrack.tracking.tracker import Tracker


@dataclass
class StudyRun:
    """`failures` has the first error of each model or analysis that failed."""

    plan: Plan
    folder: ResultsFolder
    executor: Executor
    tracker: Tracker
    bar: tqdm
    fold_tasks: list[Task]
    arrivals: Arrivals
    results: dict[Task, TaskResult] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    @classmethod
    @contextmanager
    def opened(cls, folder: ResultsFolder, progress: bool, scribe: Scribe | None) -> Iterator[Self]:
        plan = folder.plan
        # Going fold by fold mixes quick and slow models, which keeps the estimate of time left steady.
        slowest_first = sorted(plan.candidates, key=lambda candidate: not candidate.is_slow)
        tasks = [Task(candidate, split) for split in plan.splits for candidate in slowest_first]
        with folder.claimed(), cache.reading_from(folder.pseudo_values):
            executor = Executor(plan, folder.files, folder.pseudo_values)
            # Workers start first, so that they load while MLflow does.
            arrivals = executor.run(tasks)
            bar = tqdm(total=len(tasks) + 1, unit="task", smoothing=0, leave=False, disable=not progress)
            with bar, Tracker(plan, folder.manifest, scribe) as tracker:
                yield cls(plan, folder, executor, tracker, bar, tasks, arrivals)

    def cross_validate(self) -> dict[str, list[TaskResult]]:
        """The results of each model that did not fail, in the order of the plan's splits."""
        self._record(self.arrivals)
        return {
            candidate.label: [self.results[task] for task in self.fold_tasks if task.candidate is candidate]
            for candidate in self.plan.candidates
            if candidate.label not in self.failures
        }

    def on_all_rows(self, label: str) -> TaskResult | None:
        """Any model on all rows, as a task that is saved like the others and runs once."""
        for task, result in self.results.items():
            if task.split is None and task.candidate.label == label:
                return result
        task = next(Task(candidate, None) for candidate in self.plan.candidates if candidate.label == label)
        self._record(self.executor.run([task]))
        return self.results.get(task)

    def refitted(self, label: str) -> Pipeline | None:
        final = self.on_all_rows(label)
        return final.model if final else None

    def _record(self, arrivals: Arrivals) -> None:
        for task, result in arrivals:
            label = task.candidate.label
            error_file = f"tasks/{label}.error.txt"
            if isinstance(result, TaskResult):
                self.results[task] = result
                self.tracker.add_task(task, result)
                if label not in self.failures:
                    self.folder.files.remove(error_file)
            elif label not in self.failures:
                self.failures[label] = result.message
                self.folder.files.offer({error_file: result.details}, Sharing.NOWHERE)
            self.bar.set_postfix_str(f"{label}, {task.place}", refresh=False)
            self.bar.update()
