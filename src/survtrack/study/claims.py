"""Taking a folder for one's output, without touching another's work."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from survtrack.core.errors import InputError, listed


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder if need be, and keep other processes out of it."""
    _refuse_file(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / ".lock", blocking=False).acquire()
    except filelock.Timeout:
        raise InputError(f"Another study is running in {folder}. Wait, or use another --out.") from None
    with held:
        yield


def require_empty(folder: Path) -> None:
    """Hidden files do not count, and the folder need not exist."""
    _refuse_file(folder)
    if others := [entry.name for entry in folder.glob("[!.]*")]:
        raise InputError(f"{folder} already holds {listed(others, 3)}. Give an empty or new --out.")


def _refuse_file(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give a folder for --out.")
