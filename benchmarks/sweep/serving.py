"""The model that a study registered as `swept`, behind `mlflow models serve`."""

import contextlib
import os
import signal
import socket
import subprocess
import time
import urllib.request

from benchmarks.sweep.measuring import environment


def served_costs(folder, table):
    """These are seconds of wall clock, as a client sees them."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = f"mlflow models serve -m models:/swept/1 --env-manager local --host 127.0.0.1 --port {port}".split()
    variables, address = environment() | {"MLFLOW_TRACKING_URI": "sqlite:///mlflow.db"}, f"http://127.0.0.1:{port}"
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    began, server = time.time(), subprocess.Popen(command, cwd=folder, env=variables, start_new_session=True, **quiet)
    try:
        while server.poll() is None and not _answers(f"{address}/ping"):
            time.sleep(0.1)
        found = {"Server: start": time.time() - began}
        for label, rows in (("first request", 1), ("1 subject", 1), ("100 subjects", 100)):
            body = f'{{"dataframe_split": {table[:rows].to_json(orient="split", index=False)}}}'.encode()
            request = urllib.request.Request(f"{address}/invocations", body, {"Content-Type": "application/json"})
            began = time.time()
            urllib.request.urlopen(request).close()
            found[f"Server: {label}"] = time.time() - began
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()
    return {name: f"{seconds:.2g}" for name, seconds in found.items()}


def _answers(address):
    with contextlib.suppress(OSError), urllib.request.urlopen(address):
        return True
    return False
