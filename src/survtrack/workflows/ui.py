"""The MLflow UI and the Optuna dashboard, on this machine only."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import IO

import psutil

from survtrack.core.errors import InputError
from survtrack.core.output.git import ignore_file
from survtrack.study.design.config import TrackingConfig
from survtrack.tracking.locations import sqlite_file, tracking_uri, without_credentials

HOST = "127.0.0.1"
_SECONDS_TO_STOP = 10
_LINES_SHOWN = 15
_DASHBOARD = """
import sys, optuna_dashboard
from optuna.storages.journal import JournalFileBackend, JournalStorage
optuna_dashboard.run_server(JournalStorage(JournalFileBackend(sys.argv[1])), sys.argv[2], int(sys.argv[3]))
"""


def serve(config: TrackingConfig, mlflow_port: int, optuna_port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted or terminated."""
    uri = tracking_uri(config)
    database = sqlite_file(uri)
    if database and not database.exists():
        raise InputError(f"There is no {database}. Run this where you ran a study, or give --uri.")
    commands = {optuna_port: ["-c", _DASHBOARD, config.journal, HOST, str(optuna_port)]}
    is_remote = uri.startswith(("http:", "https:"))
    if not is_remote:
        if mlflow_port == optuna_port:
            raise InputError("--mlflow-port and --optuna-port must differ.")
        commands[mlflow_port] = ["-m", "mlflow", "ui", "--host", HOST, "--port", str(mlflow_port), "--workers", "1"]
    for port in commands:
        if _is_listening(port):
            raise InputError(f"Port {port} is in use. Choose another with --mlflow-port or --optuna-port.")
    page = _runs_page(uri, config.experiment)
    Path(config.journal).touch()
    ignore_file(Path(config.journal))
    # The URI goes by the environment, since any user of the machine can read a command line.
    environment = os.environ | {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    for ending in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        signal.signal(ending, signal.default_int_handler)
    with contextlib.ExitStack() as stack, contextlib.suppress(KeyboardInterrupt):
        servers: dict[subprocess.Popen, IO[str]] = {}
        for command in commands.values():
            # Each would print a line for every request, which would bury the addresses.
            log = stack.enter_context(tempfile.TemporaryFile("a+", errors="replace"))
            server = subprocess.Popen(
                [sys.executable, *command], stdout=log, stderr=log, env=environment, start_new_session=True
            )
            stack.callback(_stop, server)
            servers[server] = log
        _wait(servers, lambda: all(map(_is_listening, commands)))
        address = without_credentials(uri).rstrip("/") if is_remote else f"http://{HOST}:{mlflow_port}"
        announce(f"MLflow  {address}{page}")
        announce(f"Optuna  http://{HOST}:{optuna_port}\nCtrl-C stops both.")
        _wait(servers, lambda: False)


def _wait(servers: dict[subprocess.Popen, IO[str]], is_done: Callable[[], bool]) -> None:
    while not is_done():
        for server, log in servers.items():
            if server.poll() is not None:
                log.seek(0)
                last_words = "".join(deque(log, _LINES_SHOWN))
                raise InputError(f"A server stopped. It last wrote:\n{without_credentials(last_words)}")
        time.sleep(0.2)


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _stop(server: subprocess.Popen) -> None:
    """MLflow's server starts children, which must end with it."""
    family = []
    with contextlib.suppress(psutil.NoSuchProcess):
        parent = psutil.Process(server.pid)
        family = [*parent.children(recursive=True), parent]
    for process in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.terminate()
    server.wait()
    psutil.wait_procs(family, _SECONDS_TO_STOP)


def _runs_page(uri: str, experiment: str) -> str:
    """That of the latest study's experiment. MLflow's front page is that for language models, and shows no runs."""
    from survtrack.tracking.store import open_client

    try:
        client = open_client(uri)
        names = {each.experiment_id: each.name for each in client.search_experiments()}
        latest = client.search_runs(list(names), "tags.`survtrack.role` = 'study'", max_results=1)
    except Exception as error:
        raise InputError(f"MLflow's store cannot be read: {without_credentials(str(error))}") from None
    found = [run.info.experiment_id for run in latest] + [key for key, name in names.items() if name == experiment]
    place = f"/{found[0]}/runs" if found else ""
    return f"/#/experiments{place}?workflowType=machine_learning"
