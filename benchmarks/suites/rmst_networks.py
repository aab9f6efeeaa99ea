"""GTsurvival's search beside a plain Lightning and PyG one, and the score test beside a fit for each gene."""

import time

import numpy as np
import pandas as pd

from benchmarks.harness import Row, run_r, timed
from survtrack.cohort.simulation.cohorts import simulate_cohort
from survtrack.cohort.simulation.config import SimulationConfig
from survtrack.stats.screens.score_test import score_tests
from survtrack.stats.screens.sieve import Sieve
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from survtrack.study.running.tasks import Task, fit_task, run_task

_GENES_TIMED = 20
_UNSCREENED = {
    "loss": "likelihood",
    "screen": "none",
    "weight_decay": 0.01,
    "n_networks": 1,
    "validation_fraction": 0.1,
}


def rows():
    yield _search("printed settings", {"preset": "printed"}, subjects=400, features=100, folds_run=5)
    yield _search("default loss", {"params": _UNSCREENED}, subjects=900, features=12, folds_run=5)
    for n, p in ((744, 20_093), (5_000, 2_000)):
        yield _score_test(n, p)


def _search(name, settings, folds_run, **design):
    """Both sides choose on 10% of the training rows."""
    from benchmarks.plain_search import plain_search

    study = {"simulation": design, "models": "gtsurvival", "trials": 48, "inner_holdout": 0.1, "seed": 2027}
    plan = make_plan(load_config(study | {"settings": {"gtsurvival": settings}}))
    tasks = [Task(plan.candidates[-1], split) for split in plan.splits[:folds_run]]
    fit_task(plan, Task(plan.candidates[-1], None), {})
    seconds, errors = np.zeros(2), np.zeros(2)
    for task in tasks:
        began = time.process_time()
        ours, between = run_task(plan, task, None).scores.values["mse"], time.process_time()
        errors += ours, plain_search(plan, task.split)
        seconds += between - began, time.process_time() - between
    size = f"{design['subjects']} x {design['features']}, {folds_run} of 5 folds"
    check = "test MSE {:.4f}, the peer's {:.4f}".format(*errors / folds_run)
    work = f"GTsurvival search, 48 configurations, {name}"
    return Row(work, size, "plain Lightning and PyG", *seconds[::-1].tolist(), 10, check)


def _score_test(n, p):
    cohort = simulate_cohort(SimulationConfig(experiment="planted", subjects=n, features=p, planted=0), 2027)
    x, y = cohort.features.to_numpy(), cohort.outcome
    seconds, ours = timed(lambda: score_tests(Sieve(y, np.ones(n), "hazards").fit(x[:, :0]), x))
    code = f"""timed(function() sapply(1:{_GENES_TIMED}, function(j)
        ic_sp(cbind(left, right) ~ g, data = cbind(y, g = x[[j]]), bs_samples = 0)$llk))"""
    bounds = pd.DataFrame({"left": y.left, "right": y.right})
    peer = run_r("icenReg", code, y=bounds, x=cohort.features.iloc[:, :_GENES_TIMED])
    check = f"{np.mean(ours.p_values < 0.02):.2%} of null p-values under 0.02"
    if peer:
        agreement = np.corrcoef(ours.statistic[:_GENES_TIMED], peer["value"])[0, 1]
        check += f"; r = {agreement:.3f} with the peer's likelihoods; peer scaled up from {_GENES_TIMED} genes"
    peer_seconds = peer and peer["seconds"] * p / _GENES_TIMED
    return Row("Generalised score test", f"{n:,} x {p:,}", "an icenReg fit a gene", peer_seconds, seconds, 2, check)
