"""How often the report's claims hold, on simulated cohorts: python -m benchmarks.verdicts CASE [options]

noise: a model sees only noise, and meets `km`.
equal: two copies of a model see different columns of equal effect.
marker: one of two copies also sees a marker that is worth about 0.02 in C.

An interval should cover the mean score that the folds' models get on 5,000 new subjects.
"""

import argparse

import numpy as np
import pandas as pd

import survtrack as st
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
    rng = np.random.default_rng(seed)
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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("case", choices=CASES)
    parser.add_argument("--model", default="cox")
    parser.add_argument("--subjects", type=int, nargs="+", default=[200, 1000])
    parser.add_argument("--kinds", choices=KINDS, nargs="+", default=KINDS)
    parser.add_argument("--runs", type=int, default=200)
    options = parser.parse_args()
    means = {}
    for kind in options.kinds:
        for n in options.subjects:
            seeds = range(1000, 1000 + options.runs)
            runs = [study(options.case, options.model, n, kind, seed, options.case == "equal") for seed in seeds]
            means[kind, n] = pd.DataFrame(runs).astype(float).mean()
    print(pd.DataFrame(means).sort_index().round(3).to_string(na_rep="-"))
