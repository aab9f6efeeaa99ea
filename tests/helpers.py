"""Simulated cohorts and reference files that tests share."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import strategies

from survtrack import Outcome
from survtrack.core.output.ownership import OwnedFolder
from survtrack.study.results.saved_model import ModelCard, save_model

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "tests" / "reference"


def reference_json(name):
    return json.loads((REFERENCE / name).read_text())


def reference_table(name):
    return pd.read_csv(REFERENCE / name)


def censor(times, kind, rng):
    """The outcome of true event `times` under "right", "interval" or "mixed" censoring."""
    n = len(times)
    if kind == "right":
        ends = rng.uniform(0.3, 4, n)
        return Outcome.right_censored(np.minimum(times, ends), times <= ends)
    visits = np.column_stack((np.zeros(n), rng.uniform(0.1, 0.7, (n, 7)).cumsum(axis=1), np.full(n, np.inf)))
    after = (visits < times[:, None]).sum(axis=1)
    left, right = visits[np.arange(n), after - 1], visits[np.arange(n), after]
    exact = (rng.random(n) < 0.3) & np.isfinite(right) & (kind == "mixed")
    return Outcome.interval(np.where(exact, times, left), np.where(exact, times, right))


def simulate(n, kind="right", seed=0):
    """A clinical table and an outcome with hazard 0.5 exp(marker + 0.7 [stage is late])."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "marker": rng.normal(size=n),
            "stage": rng.choice(["early", "late"], n),
            "age": np.where(rng.random(n) < 0.1, np.nan, rng.normal(60, 10, n)),
            "site": rng.choice(np.array(["a", "b", "c", None]), n),
        }
    )
    hazard = 0.5 * np.exp(X["marker"] + 0.7 * (X["stage"] == "late")).to_numpy()
    return X, censor(rng.exponential(1 / hazard), kind, rng)


def cohort_table(n=150, kind="right", seed=0):
    """`simulate` as a user's file would hold it."""
    X, y = simulate(n, kind, seed)
    outcome = {"time": y.left, "event": y.event.astype(int)} if kind == "right" else {"left": y.left, "right": y.right}
    return pd.DataFrame({"id": [f"{i:04d}" for i in range(n)], **outcome}).join(X)


def small_outcomes(widths=(0, 0, 1, 2, 5, np.inf), min_size=2):
    """Outcomes on a few whole times, so that every kind of tie occurs."""
    row = strategies.tuples(strategies.integers(0, 8), strategies.sampled_from(widths))
    rows = strategies.lists(row, min_size=min_size, max_size=25).map(lambda rows: np.array(rows, float))
    return rows.map(lambda rows: Outcome.interval(rows[:, 0], rows.sum(axis=1)))


def save_pipeline(pipeline, name, folder, times=(1.0, 2.0)):
    """As a study saves its model."""
    card = ModelCard(model=name, id_column="id", times=list(times))
    save_model(pipeline, card, OwnedFolder(Path(folder).parent), Path(folder).name)


def simulate_causes(n, seed=0, has_entry=False):
    """Columns, an outcome in which relapse competes with death, and the true constant hazards as (n, 2)."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=["marker", "age", "noise"])
    hazards = np.column_stack((0.3 * np.exp(0.8 * X["marker"]), 0.4 * np.exp(0.9 * X["age"])))
    latent = np.column_stack((rng.uniform(0, 5, n), rng.exponential(1 / hazards)))
    entry = rng.uniform(0, 1, n) * has_entry
    cause = np.array(["censored", "relapse", "death"])[latent.argmin(axis=1)]
    return X, Outcome.competing_risks(entry + latent.min(axis=1), cause, "relapse", "censored", entry), hazards


def true_incidences(hazards, times):
    """(n, causes, times)."""
    total = hazards.sum(axis=1)[:, None, None]
    return hazards[:, :, None] / total * -np.expm1(-total * np.asarray(times))
