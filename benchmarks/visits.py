"""Landmarking: accuracy on pbcseq and on the simulator, and time and memory as the cohort grows.

python -m benchmarks.visits [pbcseq] [simulation] [scale]. pbcseq needs SURVTRACK_TEST_DATA.
"""

import itertools
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import survtrack as st
from benchmarks.harness import markdown
from survtrack.cohort.simulation.config import SimulationConfig
from survtrack.cohort.simulation.markers import simulate_markers
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from survtrack.study.running.tasks import Task, fit_task

YEAR = 365.25
QUIET = {"progress": False, "jobs": 1, "tracking": {"enabled": False}}


def pbcseq(seeds=(0, 1, 2)):
    """The published joint model has an AUC of 0.818 and a Brier score of 0.124, from year 5 to year 8."""
    folder = Path(os.environ["SURVTRACK_TEST_DATA"], "visits/pbcseq")
    data = {"history": folder / "visits.csv", "event_value": "death,transplant", "time_unit": "days"}
    data |= {"landmarks": (YEAR * np.arange(7)).tolist(), "window": 3 * YEAR}
    rows = []
    for seed in seeds:
        with tempfile.TemporaryDirectory() as out:
            began = time.process_time()
            result = st.run_study(folder / "clinical.csv", out, data=data, models="auto", seed=seed, **QUIET)
            seconds = time.process_time() - began
            scores = result.scores_by_time.query(f"landmark == {5 * YEAR} and time == {3 * YEAR}")
        for model, own in scores.pivot(index="model", columns="metric", values="value").iterrows():
            rows.append([seed, model, f"{own['auc']:.3f}", f"{own['brier']:.3f}", f"{seconds:.0f}"])
    return markdown(["Seed", "Model", "AUC", "Brier", "Seconds for the study"], rows)


def simulation(seeds=range(10, 15), noises=(0.7, 0.3)):
    """The share of last_value's squared error that is removed, on new subjects.

    That is against the true risk given the visits, and against that of the noise-free paths, which no model can reach.
    """
    rows = []
    for noise, seed in itertools.product(noises, seeds):
        plan = make_plan(load_config("visits", {"seed": seed, "models": "auto", "simulation.noise": noise}))
        new = simulate_markers(SimulationConfig(experiment="visits", subjects=3000, features=5, noise=noise), seed)
        risks = {
            each.label: fit_task(plan, Task(each, None), {}).predict_incidence(new.features, [new.window])[:, 0]
            for each in plan.candidates
        }
        risks["best possible"] = new.knowable_risk(new.window)
        for name, truth in (("given the visits", risks["best possible"]), ("noise-free", new.true_risk(new.window))):
            errors = {label: np.mean((risk - truth) ** 2) for label, risk in risks.items()}
            closed = [1 - errors[label] / errors["last_value"] for label in ("cox", "auto", "best possible")]
            rows.append([noise, seed, name, *(f"{share:.0%}" for share in closed)])
    return markdown(["Noise", "Seed", "True risk", "cox", "auto", "Best possible"], rows)


def scale(sizes=(12_500, 25_000, 50_000), model="cox"):
    """From two files to a fitted model, with ten planned visits of 20 markers."""
    rows = []
    for n in sizes:
        with tempfile.TemporaryDirectory() as folder:
            data = _files(n, Path(folder))
            began = time.process_time()
            plan = make_plan(load_config({"data": data, "models": model}))
        read = time.process_time()
        fit_task(plan, Task(next(each for each in plan.candidates if each.label == model), None), {})
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        seconds = (f"{span:.1f}" for span in (read - began, time.process_time() - read))
        rows.append([f"{n:,}", f"{len(plan.cohort):,}", *seconds, f"{peak:.2f}"])
    return markdown(["Subjects", "Landmark rows", "Seconds to read", "Seconds to fit", "Peak GB"], rows)


def _files(n, folder):
    cohort = simulate_markers(SimulationConfig(experiment="visits", subjects=n, features=20), 0)
    y = cohort.whole.outcome
    visits = cohort.followed.visits
    cohort.followed.fixed.assign(id=np.arange(n), time=y.left, event=y.event).to_parquet(folder / "subjects.parquet")
    visits.values.assign(id=visits.subjects, visit_time=visits.times).to_parquet(folder / "visits.parquet")
    files = {"table": folder / "subjects.parquet", "history": folder / "visits.parquet"}
    return files | {"landmarks": cohort.reading.landmarks, "window": cohort.window}


if __name__ == "__main__":
    parts = {part.__name__: part for part in (pbcseq, simulation, scale)}
    for name in sys.argv[1:] or parts:
        print(parts[name](), end="\n\n", flush=True)
