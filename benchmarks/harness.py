"""Timing, for us and for peers in R. Times are processor seconds on one thread, after a warm-up."""

import inspect
import json
import os
import resource
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks import ONE_THREAD

_ENOUGH_SECONDS = 0.5

# timed(f) mirrors `timed` below. R's clock ticks in milliseconds, so quick calls are repeated.
_R_PRELUDE = f"""
cpu <- function() sum(proc.time()[1:2])
timed <- function(f) {{
  began <- cpu(); value <- f(); seconds <- cpu() - began
  if (seconds < {_ENOUGH_SECONDS}) {{
    calls <- 0; began <- cpu()
    while (cpu() - began < {_ENOUGH_SECONDS}) {{ f(); calls <- calls + 1 }}
    seconds <- (cpu() - began) / calls
  }}
  list(seconds = seconds, value = value)
}}
"""


@dataclass(frozen=True)
class Row:
    """`peer_seconds` is None where the peer is not installed. `check` shows that both gave the same answer."""

    work: str
    size: str
    peer: str | None
    peer_seconds: float | None
    seconds: float
    target: float | None
    check: str = ""

    def markdown(self):
        if self.peer is None:
            return f"| {self.work} | {self.size} | | | {self.seconds:.3g} | | | {self.check} |"
        if self.peer_seconds is None:
            peer, ratio = "not installed", "-"
        else:
            times = self.peer_seconds / self.seconds
            peer = f"{self.peer_seconds:.3g}" if self.peer_seconds < 1000 else f"{self.peer_seconds:,.0f}"
            ratio = (f"{times:,.0f}x" if times >= 10 else f"{times:.1f}x") + " **miss**" * bool(times < self.target)
        cells = [self.work, self.size, self.peer, peer, f"{self.seconds:.3g}", ratio, f"{self.target:,g}x", self.check]
        return f"| {' | '.join(cells)} |"


def markdown(header, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])


def timed(function, warm_up=True):
    """The mean seconds a call, and the call's value."""
    if warm_up:
        function()
    calls, began = 0, time.process_time()
    while not calls or time.process_time() - began < _ENOUGH_SECONDS:
        value = function()
        calls += 1
    return (time.process_time() - began) / calls, value


def process_seconds(*command):
    """Processor seconds of a command, its start-up and its children included."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("MLFLOW_TRACKING")}
    one_thread = environment | ONE_THREAD
    with tempfile.TemporaryDirectory() as folder:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, cwd=folder, env=one_thread, check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def peer_python(package):
    """The first of the programs in SURVTRACK_PEER_PYTHON, separated as in PATH, that has `package`."""
    for python in filter(shutil.which, os.environ.get("SURVTRACK_PEER_PYTHON", "").split(os.pathsep)):
        if not subprocess.run([python, "-c", f"import {package}"], capture_output=True).returncode:
            return python
    return None


def run_python(package, code, **tables):
    """The `value` that `code` sets, seeing `timed` and each table as a data frame; None if no Python has `package`."""
    if not (python := peer_python(package)):
        return None
    with tempfile.TemporaryDirectory() as folder:
        lines = [f"import json, time, pandas, {package}", f"_ENOUGH_SECONDS = {_ENOUGH_SECONDS}"]
        lines.append(inspect.getsource(timed))
        for name, table in tables.items():
            table.to_csv(Path(folder, f"{name}.csv"), index=False)
            lines.append(f'{name} = pandas.read_csv("{name}.csv")')
        lines += [code, 'json.dump(value, open("value.json", "w"))']
        subprocess.run(
            [python, "-W", "ignore", "-c", "\n".join(lines)], cwd=folder, env=os.environ | ONE_THREAD, check=True
        )
        return json.loads(Path(folder, "value.json").read_text())


def run_r(package, code, **tables):
    """The value of R `code`, which sees each table as a data frame; None if no R has `package`.

    SURVTRACK_RSCRIPT may list Rscript programs, separated as in PATH. The first that has the package is used.
    """
    for rscript in filter(shutil.which, os.environ.get("SURVTRACK_RSCRIPT", "Rscript").split(os.pathsep)):
        if subprocess.run([rscript, "-e", f"library({package}); library(jsonlite)"], capture_output=True).returncode:
            continue
        with tempfile.TemporaryDirectory() as folder:
            lines = [f"suppressMessages(library({package}))", _R_PRELUDE]
            for name, table in tables.items():
                table.to_csv(Path(folder, f"{name}.csv"), index=False)
                lines.append(f'{name} <- read.csv("{name}.csv", colClasses = "numeric")')
            lines.append(f'jsonlite::write_json({{ {code} }}, "value.json", digits = NA, auto_unbox = TRUE)')
            Path(folder, "peer.R").write_text("\n".join(lines))
            one_thread = os.environ | ONE_THREAD
            subprocess.run([rscript, "peer.R"], cwd=folder, env=one_thread, check=True, stdout=subprocess.DEVNULL)
            return json.loads(Path(folder, "value.json").read_text())
    return None
