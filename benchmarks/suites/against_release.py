"""The wait for a command, beside the first release, which is taken from git and run in this same environment.

Seconds are of wall clock, on two cores, so the machine must be quiet. The default study is on the Rotterdam cohort if
SURVTRACK_TEST_DATA is set, and otherwise on a simulated one of its size.
"""

import compileall
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from benchmarks.harness import Row
from benchmarks.release import RELEASE, ROOT, released_source
from benchmarks.sweep.cohorts import Shape, write_files
from survtrack.files.bundled import bundled_table

DEFAULT_MODELS = "km,cox,gtsurvival,gcnet,ndf,rsf,auto"
UNTRACKED = "tracking.enabled=false"
# The default times have changed since, and IBS depends on them.
SAME_TIMES = ["horizon=1500", "taus=[500,1000,1500]"]
REPEATS = 3
# Another seed alone moves a forest's or a network's scores by about this much.
MOST_FALL_IN_C = 0.01
MOST_RISE_IN_IBS = 0.002


@dataclass(frozen=True)
class Done:
    seconds: float
    processor_seconds: float
    folder: Path
    output: str


@dataclass(frozen=True)
class Version:
    """Its machine code is cached within `scratch`, so it starts as after installing."""

    source: Path
    scratch: Path

    def run(self, *arguments, folder=None):
        """In a new folder, and so with a new database, unless one is given."""
        self.scratch.mkdir(exist_ok=True)
        folder = folder or Path(tempfile.mkdtemp(dir=self.scratch))
        variables = {key: value for key, value in os.environ.items() if not key.startswith("MLFLOW_TRACKING")}
        variables |= {"PYTHONPATH": str(self.source), "NUMBA_CACHE_DIR": str(self.scratch / "cache")}
        command = [sys.executable, "-m", "survtrack", *map(str, arguments)]
        used = _processor_seconds()
        began = time.time()
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, preexec_fn=_two_cores)
        if done.returncode:
            raise RuntimeError(done.stderr[-2000:])
        return Done(time.time() - began, _processor_seconds() - used, folder, done.stdout)


def rows():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        versions = both_versions(folder)
        yield first_study(versions)
        bundled_table("gbsg2").to_csv(folder / "gbsg2.csv", index=False)
        yield from quick_commands(versions, "gbsg2", folder / "gbsg2.csv", "gbsg2, 686 x 8")
        other = Shape(3100, 23)
        [table] = write_files(other.cohort(), folder)
        yield from quick_commands(versions, table, table, f"{other}, simulated")
        yield default_study(versions, folder)


def both_versions(folder):
    """The release, and this working tree. Both have their bytecode, as an installed package does."""
    versions = Version(released_source(folder / "release"), folder / "old"), Version(ROOT / "src", folder / "new")
    for version in versions:
        compileall.compile_dir(version.source, quiet=1)
    return versions


def first_study(versions):
    """Compiling is what the first run takes beyond the second."""
    arguments = ["run", "gbsg2", "--models=auto", "--trials=0", "--out=out", *SAME_TIMES, UNTRACKED]
    extras = []
    for version in versions:
        first = version.run(*arguments)
        second = version.run(*arguments)
        more_processor = first.processor_seconds - second.processor_seconds
        extras.append(Done(first.seconds - second.seconds, more_processor, first.folder, first.output))
    return _row("Compiling, in the first `auto` study", "gbsg2, 686 x 8", extras, 2, _scores_check)


def quick_commands(versions, study, table, size):
    arguments = ["run", study, "--models=cox,rsf", "--trials=0", "--out=out", *SAME_TIMES]
    pair = _quickest(lambda version: version.run(*arguments), versions)
    yield _row("`run`, Cox and forest, no search", size, pair, 2, _scores_check)
    pair = _quickest(lambda version: version.run("inspect", table, "--json"), versions)
    yield _row("`inspect`", size, pair, 2, _reading_check)
    # Only the best model is saved, and Cox beats `km`.
    cox = ["run", study, "--models=cox", "--trials=0", "--folds=2", "--out=out", UNTRACKED]
    saved = {version: version.run(*cox).folder / "out" for version in versions}
    options = [table, "--times=365,730", "--out=predicted.csv"]
    pair = _quickest(lambda version: version.run("predict", saved[version], *options), versions)
    yield _row("`predict`, Cox", size, pair, 2, _predictions_check)


def default_study(versions, folder, *overrides):
    if "SURVTRACK_TEST_DATA" in os.environ:
        cohort = pd.read_csv(Path(os.environ["SURVTRACK_TEST_DATA"], "competing/rotterdam/clinical.csv"))
        # The release has no competing risks, so the outcome is recurrence or death.
        cohort["event"] = (cohort["event"] != "censored").astype(int)
        table = folder / "rotterdam.csv"
        cohort.drop(columns="year").to_csv(table, index=False)
        size = "rotterdam, 2,982 x 9"
    else:
        [table] = write_files(Shape(2982, 9).cohort(), folder)
        size = "2,982 x 9, simulated"
    arguments = ["run", table, f"--models={DEFAULT_MODELS}", "--out=out", *SAME_TIMES, *overrides]
    pair = [version.run(*arguments) for version in versions]
    return _row("The release's default study", size, pair, 3, _scores_check)


def _quickest(run, versions):
    """The two take turns, so that a slow spell of the machine falls on both."""
    turns = [[run(version) for version in versions] for _ in range(REPEATS)]
    return [min(own, key=lambda done: done.seconds) for own in zip(*turns, strict=True)]


def _row(work, size, pair, target, check):
    old, new = pair
    processor = f"processor {old.processor_seconds:.1f} s and {new.processor_seconds:.1f} s"
    return Row(work, size, RELEASE, old.seconds, new.seconds, target, f"{check(old, new)}; {processor}")


def _scores_check(old, new):
    before, after = (
        pd.read_csv(done.folder / "out/scores.csv").pivot_table("value", "model", "metric") for done in (old, new)
    )
    change = after.loc[before.index] - before
    least_c = change["c_index"].min()
    most_ibs = change["ibs"].max()
    is_no_worse = least_c > -MOST_FALL_IN_C and most_ibs < MOST_RISE_IN_IBS
    return f"scores {'no worse' if is_no_worse else '**WORSE**'}: at worst C {least_c:+z.4f}, IBS {most_ibs:+z.4f}"


def _reading_check(old, new):
    before, after = (json.loads(done.output) for done in (old, new))
    is_same = all(before[key] == after[key] for key in ("subjects", "events", "features"))
    return f"{'same' if is_same else '**OTHER**'} subjects, events and features"


def _predictions_check(old, new):
    before, after = (pd.read_csv(done.folder / "predicted.csv").filter(like="survival_") for done in (old, new))
    return f"survival differs by at most {(after - before).abs().max(axis=None):.1g}"


def _processor_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _two_cores():
    if sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
