"""Real servers on loopback, and what they have recorded."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pandas as pd
from mlflow import MlflowClient


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


@contextlib.contextmanager
def process(*command, **options):
    """A command in a process group of its own, all of which ends with the block."""
    started = subprocess.Popen([str(word) for word in command], start_new_session=True, text=True, **options)
    try:
        yield started
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(started.pid, signal.SIGKILL)
        started.wait()


@contextlib.contextmanager
def mlflow_service(*arguments, port=None):
    port = port or free_port()
    with process("mlflow", *arguments, "--host", "127.0.0.1", "--port", port, "--workers", 1) as server:
        wait_until(lambda: is_listening(port) or server.poll() is not None)
        yield f"http://127.0.0.1:{port}"


def post(url, body):
    request = urllib.request.Request(
        f"{url}/invocations", json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    return pd.DataFrame(json.load(urllib.request.urlopen(request, timeout=120))["predictions"])


def local_uri():
    return f"sqlite:///{Path('mlflow.db').resolve()}"


def logged_runs(uri=None):
    """The client, and the runs by name. No name may occur twice."""
    client = MlflowClient(uri or local_uri(), registry_uri=uri or local_uri())
    runs = client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])
    assert len({run.info.run_name for run in runs}) == len(runs)
    return client, {run.info.run_name: run for run in runs}
