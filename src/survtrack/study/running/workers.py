"""Where tasks run: in this process, in worker processes, or on a Dask cluster. All give the same numbers."""

import contextlib
import functools
import os
import pickle
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any

import joblib

from survtrack.core.errors import InputError
from survtrack.study.design.plan import Plan
from survtrack.study.running.tasks import Task, TaskFailure, TaskResult, run_task

Arrivals = Iterator[tuple[Task, TaskResult | TaskFailure]]
_Results = list[TaskResult | TaskFailure]
_Shared = tuple[Plan, list[list[Task]], Path]

_RESTARTS = 2
_CONNECT_SECONDS = 15
# Tasks seed and limit libraries for the whole process, so the threads of a Dask worker must take turns.
_one_task_at_a_time = threading.Lock()


def locally(plan: Plan, tasks: list[Task], cache_folder: Path, jobs: int) -> Arrivals:
    """If a worker dies, its pool is started again for the tasks that are left."""
    if jobs == 1:
        return ((task, run_task(plan, task, cache_folder)) for batch in _batches(tasks) for task in batch)
    # Workers that have grown are replaced, and an interrupted study abandons tasks. Neither is news.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs|.*which were still being processed")
    left = dict(enumerate(_batches(tasks)))

    def start() -> Iterator[tuple[int, _Results]]:
        pool = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1, **_fresh_for_own_code(plan))
        return pool([joblib.delayed(_run_locally)(*item, plan, cache_folder, os.getpid()) for item in left.items()])

    def collect(running: Iterator[tuple[int, _Results]]) -> Arrivals:
        for restart in range(_RESTARTS + 1):
            with contextlib.suppress(BrokenExecutor):
                for number, results in start() if restart else running:
                    yield from zip(left.pop(number), results, strict=True)
                return
        raise InputError(
            "Worker processes keep dying, most likely for lack of memory. Finished tasks are saved: "
            "run the same command with fewer --jobs."
        )

    return collect(start())


def on_dask(plan: Plan, tasks: list[Task], cache_folder: Path, address: str) -> Arrivals:
    """The cohort is sent once. The scheduler keeps it, and gives a dead worker's tasks to another."""
    try:
        import cloudpickle
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask. Install survtrack with its `dask` extra.") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    warnings.filterwarnings("ignore", "Sending large graph")
    batches = _batches(tasks)
    with client:
        shared = client.submit(pickle.loads, cloudpickle.dumps((plan, batches, cache_folder.resolve())))
        futures = {client.submit(_run_on_dask, shared, i, pure=False): batch for i, batch in enumerate(batches)}
        for future in distributed.as_completed(futures, loop=client.loop):
            batch = futures.pop(future)
            try:
                results = future.result()
            except distributed.KilledWorker as error:
                results = [
                    TaskFailure(f"{task.place}: it killed each worker that ran it", str(error)) for task in batch
                ]
            yield from zip(batch, results, strict=True)


def _fresh_for_own_code(plan: Plan) -> dict[str, Any]:
    """Idle workers are used again only if these are the same, so none runs a user's module as it was before."""
    hashes = [candidate.own_code.files_hash for candidate in plan.candidates if candidate.own_code]
    return {"initializer": len, "initargs": ((*hashes, *sys.path),)} if hashes else {}


def _batches(tasks: list[Task]) -> list[list[Task]]:
    """Tasks that begin with the same selector on the same split go to one process, whose cache then serves all."""
    batches: dict[object, list[Task]] = {}
    for task in tasks:
        selectors = task.candidate.pipeline.selectors
        batches.setdefault((task.place, selectors[0][0]) if selectors else task, []).append(task)
    return list(batches.values())


def _run_locally(number: int, batch: list[Task], plan: Plan, cache_folder: Path, parent: int) -> tuple[int, _Results]:
    if os.getpid() != parent and os.name == "posix":
        _end_with(parent)
    return number, [run_task(plan, task, cache_folder) for task in batch]


@functools.cache
def _end_with(parent: int) -> None:
    """A parent that is killed outright cannot stop its workers, so they watch for it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _run_on_dask(shared: _Shared, number: int) -> _Results:
    plan, batches, cache_folder = shared
    with _one_task_at_a_time:
        return [run_task(plan, task, cache_folder) for task in batches[number]]
