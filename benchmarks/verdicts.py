"""How often the report claims a difference: python -m benchmarks.verdicts [RUNS]

Two Cox models see different columns of a simulated cohort of 1,000. Columns of equal effect give equal true skill.
"""

import sys

import numpy as np
import pandas as pd

import survtrack as st
from survtrack.cohort.cohort import Cohort
from survtrack.report.verdict import clearly_better_by
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from survtrack.study.results.comparison import Comparison
from survtrack.study.results.reading import StudyResult
from survtrack.study.running.tasks import Task, run_task

EQUAL, UNEQUAL = (0.65, 0.65), (0.85, 0.45)


def simulate(n, effects, rng):
    """Two blocks of three columns, correlated 0.5 with each other."""
    x = np.sqrt(0.5) * (np.tile(rng.normal(size=(n, 3)), 2) + rng.normal(size=(n, 6)))
    times, ends = rng.exponential(np.exp(-x @ np.repeat(effects, 3) / np.sqrt(3))), rng.uniform(0, 4, n)
    y = st.Outcome.right_censored(np.minimum(times, ends), times <= ends)
    return Cohort(np.arange(n).astype(str), pd.DataFrame(x, columns=list("abcdef")), y, omics=("d", "e", "f"))


def true_gap(effects):
    cohort = simulate(400_000, effects, np.random.default_rng(0))
    first, second = (st.concordance(cohort.outcome, cohort.features[list(c)].sum(axis=1)) for c in ("abc", "def"))
    return first - second


def claimed_winner(effects, seed):
    """The model that the verdict calls clearly better than its rival, if any."""
    rival = {"model": "cox", "params": {"preparer__columns": "omics"}}
    config = load_config({"models": "cox,rival", "settings.rival": rival, "trials": 0, "seed": seed})
    plan = make_plan(config, simulate(1000, effects, np.random.default_rng(seed)))
    results = {c.label: [run_task(plan, Task(c, split), None) for split in plan.splits] for c in plan.candidates}
    comparison = Comparison(plan, results)
    result = object.__new__(StudyResult)
    vars(result).update(
        notes=[], lead_metric=plan.lead_metric, summary=comparison.summary(), comparisons=comparison.differences()
    )
    best = comparison.best()
    return best if clearly_better_by(result, best, "rival" if best == "cox" else "cox") else None


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 400
    for effects in (EQUAL, UNEQUAL):
        claims = pd.Series([claimed_winner(effects, seed) for seed in range(1000, 1000 + runs)])
        shares = f"first model {(claims == 'cox').mean():.1%}, second {(claims == 'rival').mean():.1%}"
        print(f"True gap in C {true_gap(effects):+.3f}: of {runs} runs, called clearly better: {shares}")
