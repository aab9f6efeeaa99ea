"""One cell of the sweep: processor seconds and peak memory, on Linux."""

import multiprocessing
import os
import signal
import subprocess
import time
from typing import NamedTuple

from benchmarks.memory import peak_added

MOST_SECONDS = 60


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        seconds = f"{self.seconds:.2g}" if self.seconds < 10 else f"{self.seconds:.0f}"
        return f"{seconds} / {self.megabytes:z,.0f}"


def cost_of(function):
    """The memory is what the call adds."""
    began = time.process_time()
    megabytes, _ = peak_added(function)
    return Cost(time.process_time() - began, megabytes)


def in_fork(steps, cohort):
    """The cost of each of `steps(cohort)`, by name. A fork starts with the libraries loaded and the caches empty."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def child():
        signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
        # For a case that waits for ever, and so uses no processor time.
        signal.alarm(10 * MOST_SECONDS)
        sender.send({name: cost_of(step) for name, step in steps(cohort)})

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    return receiver.recv() if receiver.poll() else None


def environment():
    return {key: value for key, value in os.environ.items() if key != "MLFLOW_TRACKING_URI"}


def command_cost(folder, *command):
    """From a cold start. The memory is the whole of the largest process."""
    with (folder / "output.txt").open("w") as output:
        # A fork would count this process's memory as the command's, so a small program stands between.
        timer = ["/usr/bin/time", "--format=%U %S %M", f"--output={folder / 'cost.txt'}"]
        done = subprocess.run([*timer, *command], cwd=folder, env=environment(), stdout=output, stderr=output)
    if done.returncode:
        raise RuntimeError((folder / "output.txt").read_text()[-2000:])
    user, system, kilobytes = map(float, (folder / "cost.txt").read_text().split())
    return Cost(user + system, kilobytes / 1024)
