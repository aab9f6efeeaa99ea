"""Hands a study's progress to MLflow and the Optuna journal. A fault in either costs no results."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from survtrack.core.cache import fingerprint
from survtrack.study.design.plan import Plan
from survtrack.study.results.manifest import Manifest
from survtrack.study.running.tasks import Task, TaskResult
from survtrack.tracking.durations import WorkingTime
from survtrack.tracking.entries import StudyEntry, TaskEntry
from survtrack.tracking.journal import Journal
from survtrack.tracking.locations import in_project, without_credentials
from survtrack.tracking.scribe import Scribe

logger = logging.getLogger("survtrack")


class _InThisProcess:
    """What a `Scribe` does, done at once."""

    def open(self, *arguments: Any) -> None:
        from survtrack.tracking.runs import StudyRuns

        self.runs = StudyRuns(*arguments)

    def ask(self, method: str, *arguments: Any) -> Any:
        return getattr(self.runs, method)(*arguments)

    tell = ask


class Tracker:
    def __init__(self, plan: Plan, manifest: Manifest, scribe: Scribe | None = None) -> None:
        self.plan = plan
        self.manifest = manifest
        # Only this process has loaded a user's own code, and is trusted to run it.
        self.scribe = None if any(candidate.own_code for candidate in plan.candidates) else scribe
        self.runs: Scribe | _InThisProcess | None = None
        self.journal: Journal | None = None
        # What stands in the way of registering the model, until that is done.
        self.obstacle: str | None = "MLflow could not be written. Once it can, run the same command again."

    def __enter__(self) -> Self:
        if self.plan.config.tracking.enabled:
            with self._guarding("runs"):
                self.runs = self.scribe or _InThisProcess()
                self.runs.open(StudyEntry.of(self.plan, self.manifest), WorkingTime())
            with self._guarding("journal"):
                self.journal = Journal(in_project(self.plan.config.tracking.journal))
        return self

    def __exit__(self, *_: object) -> None:
        with self._guarding("runs"):
            if self.runs:
                self.runs.ask("end_unfinished")

    def add_task(self, task: Task, result: TaskResult) -> None:
        with self._guarding("runs"):
            if self.runs:
                self.runs.tell("add_task", TaskEntry.of(self.plan, task, result))
        with self._guarding("journal"):
            if self.journal and result.search.trials:
                settings = fingerprint(self.plan.fingerprint, task.candidate.fingerprint)[:8]
                name = f"{self.plan.config.name} / {task.candidate.label} / {task.place} / {settings}"
                self.journal.add(name, result.search)

    def add_results(self, folder: Path) -> None:
        with self._guarding("runs"):
            if self.runs:
                self.runs.tell("add_results", folder)

    def finish(self) -> None:
        with self._guarding("runs"):
            if self.runs:
                self.obstacle = self.runs.ask("finish")

    @contextmanager
    def _guarding(self, target: str) -> Iterator[None]:
        try:
            with _interrupts_deferred():
                yield
        except Exception as error:
            setattr(self, target, None)
            logger.warning(
                "%s could not be written (%s). The results folder is unaffected; once this is mended, the same "
                "command logs the study without refitting.",
                "MLflow" if target == "runs" else "The Optuna journal",
                without_credentials(str(error)),
            )


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Ctrl-C within a write would leave the database locked, so it waits for the write. A second one does not."""
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if is_main}
    arrived: list[int] = []

    def restore() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def defer(number: int, _frame: object) -> None:
        arrived.append(number)
        restore()

    for number in handlers:
        signal.signal(number, defer)
    try:
        yield
    finally:
        restore()
        for caught in arrived:
            signal.raise_signal(caught)
