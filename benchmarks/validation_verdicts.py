"""How often a validation's verdict accuses a right model, or praises noise, for each kind of outcome.

python -m benchmarks.validation_verdicts --runs 100
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from survtrack import Outcome
from survtrack.cohort.cohort import Cohort
from survtrack.compose.catalog import make_pipeline
from survtrack.compose.gate.allowances import Allowances
from survtrack.report.validation_verdict import verdict
from survtrack.study.design.config import StudyConfig
from survtrack.study.results.caveats import outcome_notes
from survtrack.study.results.saved_model import ModelCard, SavedModel
from survtrack.workflows.validate import assess, validation_plan

KINDS = ("right", "interval", "one visit", "entry", "competing", "illness")
CLAIMS = {"ranks": "subjects better than chance.", "accused": "should not be used", "worse": "predicts worse"}


def simulate(kind, n, seed, effect=0.8, rate=0.35):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"marker": rng.normal(size=n), "age": rng.normal(size=n)})
    onset = rng.exponential(1 / (rate * np.exp(effect * X["marker"].to_numpy())))
    death = rng.exponential(1 / (0.15 * np.exp(0.5 * X["age"].to_numpy())))
    end = rng.uniform(1.5, 5, n)
    if kind in ("right", "entry"):
        entry = rng.uniform(0, 1, n) * (kind == "entry")
        return X, Outcome.right_censored(entry + np.minimum(onset, end), onset <= end, entry)
    if kind == "competing":
        times = np.column_stack((end, onset, death))
        return X, Outcome.competing_risks(times.min(axis=1), times.argmin(axis=1))
    if kind == "one visit":
        visit = rng.uniform(0.2, 4, n)
        return X, Outcome.interval(np.where(onset <= visit, 0, visit), np.where(onset <= visit, visit, np.inf))
    last = np.minimum(end, death) if kind == "illness" else end
    visits = np.column_stack((np.zeros(n), rng.uniform(0.3, 0.9, (n, 16)).cumsum(axis=1)))
    is_attended = visits <= last[:, None]
    left = np.where(is_attended & (visits < onset[:, None]), visits, 0).max(axis=1)
    right = np.where(is_attended & (visits >= onset[:, None]), visits, np.inf).min(axis=1)
    return X, Outcome.illness_death(left, right, last, death <= end) if kind == "illness" else Outcome.interval(
        left, right
    )


def frozen(X, y):
    model = make_pipeline("cox").fit(X, y)
    model.learn_profile(X)
    card = ModelCard(model="cox", id_column=None, times=[2.0])
    return SavedModel(model, card, model.guard(None, Allowances(allow_shift=True)), Path("model/model.npz"))


def validated(saved, X, y, recalibrate=False, horizon=None, weights=None):
    cohort = Cohort(np.arange(len(y)).astype(str), X, replace(y, index=None), weights=weights)
    plan = validation_plan(saved, StudyConfig(horizon=horizon), cohort, np.arange(len(y)), outcome_notes(y))
    return assess(saved, plan, saved.gate.admit(X), None, {}, recalibrate)


def claims(validation):
    headline = verdict(validation)[0]
    found = {name: words in headline for name, words in CLAIMS.items()}
    return found | {"ranks": found["ranks"] and "does not show" not in headline}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--subjects", type=int, default=400)
    parser.add_argument("--kinds", nargs="+", default=KINDS, choices=KINDS)
    options = parser.parse_args()
    for kind in options.kinds:
        for case, effect in (("right model", 0.8), ("noise", 0.0)):
            saved = frozen(*simulate(kind, 4000, 0, effect))
            cohorts = (simulate(kind, options.subjects, seed + 1, effect) for seed in range(options.runs))
            rates = pd.DataFrame([claims(validated(saved, *cohort)) for cohort in cohorts]).mean()
            print(f"{kind:10} {case:12}", *(f"{name} {rate:.0%}" for name, rate in rates.items()), flush=True)


if __name__ == "__main__":
    main()
