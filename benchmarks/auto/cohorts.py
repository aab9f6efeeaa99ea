"""Untuned models on real cohorts, all on the same folds."""

import functools
import os
from pathlib import Path

from survtrack.cohort.config import DataConfig
from survtrack.cohort.reading import read_cohort
from survtrack.compose.catalog import make_pipeline
from survtrack.files.bundled import BUNDLED
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from survtrack.study.running.tasks import Task, TaskFailure, run_task

FOLDS = 5
# Those with 100 subjects or more.
NAMES = sorted(
    ["aids", "flchain", "gbsg2", "gse7390", "veterans", "whas500"]
    + ["areds", "cgga_693_clinical", "hemophilia", "mice", "paquid_1000", "paquid_cognitive"]
    + [f"tcga_{name}" for name in ("brca", "cesc", "coadread", "gbm", "lgg", "paad")]
    + ["tcga_glioma_clinical", "tcga_pancancer_clinical"]
)
# These played no part in the design of `auto`.
SET_ASIDE = NAMES[1::3]


def is_at_hand(name):
    return name in BUNDLED or "SURVTRACK_TEST_DATA" in os.environ


@functools.lru_cache(1)
def load(name):
    if name in BUNDLED:
        return read_cohort(DataConfig(table=name))
    folder = Path(os.environ["SURVTRACK_TEST_DATA"], "cohorts", name)
    table, matrix = folder / "clinical.csv", folder / "expression.csv.gz"
    has_intervals = table.read_text().startswith("id,left,right")
    outcome = {"left": "left", "right": "right"} if has_intervals else {"time": "time", "event": "event"}
    omics, group = str(matrix) if matrix.exists() else None, "subject" if name == "areds" else None
    return read_cohort(DataConfig(table=str(table), omics=omics, group=group, **outcome))


def scores(name, model, repeat):
    """Means over one repeat's folds. The lead score is signed so that higher is better."""
    cohort = load(name)
    if make_pipeline(model).refusal(cohort.outcome):
        return {}
    plan = make_plan(load_config({"models": model, "trials": 0, "folds": FOLDS, "repeats": repeat + 1}), cohort)
    candidate = next(candidate for candidate in plan.candidates if candidate.label == model)
    results = [run_task(plan, Task(candidate, split), None) for split in plan.splits if split.repeat == repeat]
    if failures := [result.message for result in results if isinstance(result, TaskFailure)]:
        raise RuntimeError(f"{model} on {name}: {failures[0]}")
    c_index, lead = (sum(r.scores.values[metric] for r in results) / FOLDS for metric in ("c_index", plan.lead_metric))
    events = int(cohort.outcome.event.sum())
    return {"events": events, "c_index": c_index, "lead": -lead if plan.lead_metric == "ibs" else lead}
