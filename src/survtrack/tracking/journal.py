"""Each task's trials, as a study in the journal that the Optuna dashboard reads."""

import warnings
from pathlib import Path
from typing import Any

import filelock
import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage

from survtrack.core.output.git import ignore_file
from survtrack.core.output.ownership import check_destination
from survtrack.study.running.search import SearchResult, direction


class Journal:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        check_destination(path, _is_journal)
        ignore_file(path)
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        lock: Any = _RepairingLock(path)  # Optuna does not export its lock interface.
        self.storage = JournalStorage(JournalFileBackend(str(path), lock))

    def add(self, name: str, search: SearchResult) -> None:
        """Adding the same search again changes nothing."""
        study = optuna.create_study(
            storage=self.storage, study_name=name, direction=direction(search.metric), load_if_exists=True
        )
        missing = search.trials[len(study.trials) :]
        if missing:
            study.set_user_attr("metric", search.metric)
            with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
                study.set_metric_names([search.metric])
            study.add_trials(trial.thawed() for trial in missing)


class _RepairingLock:
    """A lock that ends with its process, and cuts off any half-written line that a killed writer left."""

    def __init__(self, journal: Path) -> None:
        self.journal = journal
        self.lock = filelock.FileLock(f"{journal}.writing")

    def acquire(self) -> bool:
        self.lock.acquire()
        with self.journal.open("rb+") as file:
            file.seek(max(file.seek(0, 2) - 1, 0))
            if file.read() not in (b"", b"\n"):
                file.seek(0)
                file.truncate(file.read().rfind(b"\n") + 1)
        return True

    def release(self) -> None:
        self.lock.release()


def _is_journal(path: Path) -> bool:
    start = b'{"op_code"'
    with path.open("rb") as file:
        return start.startswith(file.read(len(start)))
