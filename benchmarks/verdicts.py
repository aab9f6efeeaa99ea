"""How often the report's claims hold, on simulated cohorts: python -m benchmarks.verdicts FILE

noise: a model sees only noise, and meets `km`.
equal: two copies of a model see different columns of equal effect.
marker: one of two copies also sees a marker that is worth about 0.02 in C.

An interval should cover the mean score that the folds' models get on 5,000 new subjects. Runs are kept in
FILE, so that the command goes on where it stopped. Delete it after a model or a score changes.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import survtrack as st
from benchmarks.auto.ledger import Ledger
from survtrack.cohort.cohort import Cohort
from survtrack.metrics.scorer import METRICS, Scorer
from survtrack.report.verdict import ALPHA, clearly_better_by
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from survtrack.study.results.comparison import Comparison
from survtrack.study.results.reading import StudyResult
from survtrack.study.running.tasks import Task, TaskResult, fit_task

KINDS = ("right", "interval", "entry")
# The effects of the clinical columns a, b, c and of the omics d, e, f; and the columns that the rival sees.
CASES = {
    "noise": ([0, 0, 0, 0, 0, 0], None),
    "equal": ([0.4, 0.4, 0.4, 0.4, 0.4, 0.4], "omics"),
    "marker": ([0.4, 0.4, 0.4, 0.33, 0, 0], "all"),
}
NEW_SUBJECTS = 5000
FIRST_SEED = 2000


def simulate(n, effects, kind, rng):
    x = rng.normal(size=(4 * n, 6))
    times = rng.exponential(np.exp(-x @ effects))
    entry = rng.uniform(0, 0.7, len(x)) * (kind == "entry")
    entered = np.flatnonzero(times > entry)[:n]
    x = x[entered]
    times = times[entered]
    entry = entry[entered]
    if kind == "interval":
        visits = np.cumsum(rng.uniform(0.2, 0.8, (n, 6)), axis=1)
        is_seen = np.arange(6) < rng.integers(1, 7, (n, 1))
        left = np.where(is_seen & (visits < times[:, None]), visits, 0).max(axis=1)
        y = st.Outcome.interval(left, np.where(is_seen & (visits >= times[:, None]), visits, np.inf).min(axis=1))
    else:
        ends = entry + rng.uniform(0, 4, n)
        y = st.Outcome.right_censored(np.minimum(times, ends), times <= ends, entry)
    return Cohort(np.arange(n).astype(str), pd.DataFrame(x, columns=list("abcdef")), y, omics=("d", "e", "f"))


def study(case, model, n, kind, seed, checks_coverage=False):
    """One cohort's findings on `own` against its rival, or against `km`."""
    effects, columns = CASES[case]
    # Cells that shared their draws would share their luck, and count for fewer runs than they are.
    rng = np.random.default_rng([seed, n, KINDS.index(kind), list(CASES).index(case)])
    settings = {
        label: {"model": model, "params": {"preparer__columns": seen}}
        for label, seen in {"own": columns or "all", "rival": "clinical"}.items()
    }
    other = "rival" if columns else "km"
    config = load_config({"models": [other, "own"], "settings": settings, "trials": 0, "seed": seed})
    plan = make_plan(config, simulate(n, effects, kind, rng))
    candidates = [candidate for candidate in plan.candidates if candidate.label in ("own", other)]
    fits = {c.label: [fit_task(plan, Task(c, split), {}) for split in plan.splits] for c in candidates}
    comparison = Comparison(plan, {label: _held_out(plan, models) for label, models in fits.items()})
    result = object.__new__(StudyResult)
    vars(result).update(
        notes=[], lead_metric=plan.lead_metric, summary=comparison.summary(), comparisons=comparison.differences()
    )
    best = comparison.best()
    is_claimed = clearly_better_by(result, best, other if best == "own" else "own") is not None
    found = {"claims own": is_claimed and best == "own", "claims other": is_claimed and best == other}
    for name in comparison.metrics:
        row = result.difference("own", other, name)
        found[f"gain {name}"] = METRICS[name].sign * row["difference"]
        found[f"p {name}"] = row["p"] < ALPHA
        found[f"fold test {name}"] = row["corrected_t_p"] < ALPHA
    if checks_coverage:
        found |= _coverage(plan, fits["own"], result.summary, simulate(NEW_SUBJECTS, effects, kind, rng))
    return found


def _predictions(model, features, plan):
    return model.predictions(model.prepare(features), plan.timeline)


def _held_out(plan, models):
    tests = [plan.cohort.features.iloc[split.test] for split in plan.splits]
    return [TaskResult(None, 0, 0, _predictions(*pair, plan), None, {}) for pair in zip(models, tests, strict=True)]


def _coverage(plan, models, summary, new):
    scorer = Scorer(new.outcome, plan.timeline)
    own = summary[(summary["model"] == "own") & ~summary["metric"].isin(["mae", "mse"])].set_index("metric")
    rows = np.arange(len(new))
    scores = [scorer.scores(rows, _predictions(model, new.features, plan), list(own.index)) for model in models]
    true = pd.DataFrame([each.values for each in scores]).mean()
    return true.between(own["low"], own["high"]).add_prefix("covers ").to_dict()


def findings(case, model, n, kind, seed):
    return {name: float(value) for name, value in study(case, model, n, kind, seed, case == "equal").items()}


def cells(runs):
    """Seed by seed, so that a run that is cut short has covered every cell alike."""
    models = [name for name in runs if name != "marker"]
    for number in range(max(runs.values())):
        seed = FIRST_SEED + number
        if number < runs.get("marker", 0):
            yield {"case": "marker", "model": "cox", "n": 700, "kind": "right", "seed": seed}
        for model, case, kind, n in itertools.product(models, ("noise", "equal"), KINDS, (200, 1000)):
            if number < runs[model]:
                yield {"case": case, "model": model, "n": n, "kind": kind, "seed": seed}


def summary(table, by):
    """`most gain` is the largest mean gain over `km` among the scores, in standard errors."""
    noise, equal = (table[table["case"] == case].groupby(by, sort=False) for case in ("noise", "equal"))
    gains = list(table.filter(like="gain "))
    covered = equal[list(table.filter(like="covers "))].mean()
    return pd.DataFrame(
        {
            "runs": equal.size(),
            "noise wins": noise["claims own"].mean(),
            "most gain": (noise[gains].mean() / noise[gains].sem()).max(axis=1),
            "claims at equal skill": equal["claims own"].mean() + equal["claims other"].mean(),
            "least coverage": covered.min(axis=1),
            "most coverage": covered.max(axis=1),
        }
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    usual = ["marker=500", "cox=100", "rsf=30", "auto=18", "ndf=18"]
    parser.add_argument("--runs", nargs="+", metavar="MODEL=RUNS", default=usual, help="cohorts in each cell")
    options = parser.parse_args()
    ledger = Ledger(options.file)
    with threadpool_limits(1):
        for cell in cells({model: int(count) for model, count in (each.split("=") for each in options.runs)}):
            ledger.run(findings, **cell)
    table = ledger.table
    for by in (["model", "kind", "n"], ["model"]):
        print(summary(table, by).round(3).to_string(), end="\n\n")
    print(table[table["case"] == "marker"].filter(regex="^(claims own|(gain|p|fold test) (ibs|c_index))").mean())
