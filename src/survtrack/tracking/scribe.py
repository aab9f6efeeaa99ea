"""A process that writes a study to MLflow while the study runs. Loading MLflow takes longer than many studies' fits."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

import joblib


class Scribe:
    """Passes calls to one `StudyRuns` in another process, in order. A fault there is raised by a later call here."""

    def __init__(self, prepare: Callable[[], None]) -> None:
        # A fork has the libraries loaded. It is safe only on Linux, and only before anything has been computed.
        context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, prepare), daemon=True)  # type: ignore[attr-defined]
        self._process.start()
        theirs.close()

    def open(self, *arguments: Any) -> None:
        """Make the `StudyRuns`."""
        self._send(*arguments)

    def tell(self, method: str, *arguments: Any) -> None:
        if self._connection.poll():
            self._answer()
        self._send(method, arguments, False)

    def ask(self, method: str, *arguments: Any) -> Any:
        """Waits for this call, and so for all before it."""
        self._send(method, arguments, True)
        return self._answer()

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._connection.close()

    def _send(self, *message: Any) -> None:
        # If the process has died, waiting for an answer finds that out.
        with suppress(ConnectionError):
            self._connection.send(message)

    def _answer(self) -> Any:
        try:
            fault, value = self._connection.recv()
        except EOFError, ConnectionError:
            fault = "the process that writes to it has died"
        if fault is not None:
            raise RuntimeError(fault)
        return value


@contextmanager
def started_scribe(prepare: Callable[[], None]) -> Iterator[Scribe | None]:
    """`prepare` sets its process up. With one core there is none, since nothing would be gained."""
    if joblib.cpu_count() == 1:
        yield None
        return
    scribe = Scribe(prepare)
    try:
        yield scribe
    finally:
        scribe.stop()


def _serve(connection: Any, prepare: Callable[[], None]) -> None:
    # On Ctrl-C the study still has its runs marked as killed, and then stops this process.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    prepare()
    try:
        _answer_calls(connection)
    except Exception as error:
        with suppress(EOFError, ConnectionError):
            connection.send((str(error), None))
            # Calls that are on their way must not block the study.
            while True:
                connection.recv_bytes()


def _answer_calls(connection: Connection) -> None:
    from survtrack.tracking.runs import StudyRuns

    runs = StudyRuns(*connection.recv())
    while True:
        method, arguments, wants_answer = connection.recv()
        value = getattr(runs, method)(*arguments)
        if wants_answer:
            connection.send((None, value))


def _end_with_parent() -> None:
    """A study that is killed outright may be resumed at once, and must then be the only writer."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
