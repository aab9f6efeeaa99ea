"""What MLflow is told of a running study, as plain values that another process can be sent."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from survtrack.models.lightning.model import LEARNING_CURVES
from survtrack.study.design.candidates import Candidate
from survtrack.study.design.cohorts import table_name
from survtrack.study.design.config import StudyConfig
from survtrack.study.design.plan import Plan
from survtrack.study.results.manifest import Manifest
from survtrack.study.running.tasks import Task, TaskResult


@dataclass(frozen=True)
class ModelEntry:
    settings_hash: str
    params: dict[str, str]

    @classmethod
    def of(cls, candidate: Candidate) -> Self:
        searched = {f"search.{name}": values for name, values in candidate.space.items() if candidate.trials}
        fixed = {name: value for name, value in candidate.params.items() if f"search.{name}" not in searched}
        params = {"model": candidate.name, "trials": candidate.trials} | fixed | searched
        return cls(candidate.fingerprint, _as_texts(params))


@dataclass(frozen=True)
class StudyEntry:
    """`dataset` is the cohort's name, place, hash and counts. No row of it goes to MLflow."""

    config: StudyConfig
    manifest: Manifest
    params: dict[str, str]
    dataset: dict[str, str]
    models: dict[str, ModelEntry]

    @classmethod
    def of(cls, plan: Plan, manifest: Manifest) -> Self:
        models = {candidate.label: ModelEntry.of(candidate) for candidate in plan.candidates}
        return cls(plan.config, manifest, _as_texts(_study_params(plan, manifest)), _dataset(plan, manifest), models)


@dataclass(frozen=True)
class TaskEntry:
    """`steps` has each step's number and its metrics."""

    label: str
    finished: float
    seconds: float
    steps: list[tuple[int, dict[str, float]]]
    params: dict[str, str]

    @classmethod
    def of(cls, plan: Plan, task: Task, result: TaskResult) -> Self:
        if task.split is None:
            steps = _learning_curves(result)
            params = {f"tuned.{name}": value for name, value in result.search.params.items()}
        else:
            scores = {f"fold/{name}": value for name, value in result.scores.values.items()}
            steps = [(plan.splits.index(task.split), scores | {"fold/seconds": result.seconds})]
            params = {}
        return cls(task.candidate.label, result.finished, result.seconds, steps, _as_texts(params))


def _as_texts(params: dict[str, Any]) -> dict[str, str]:
    return {name: str(value) for name, value in params.items()}


def _dataset(plan: Plan, manifest: Manifest) -> dict[str, str]:
    table = plan.config.data.table
    is_file = table is not None and Path(table).is_file()
    source = {"uri": str(Path(str(table)).resolve())} if is_file else {}
    counts = manifest.cohort.model_dump(include={"subjects", "events", "features"})
    return {
        "name": table_name(Path(table)) if table else plan.config.name,
        "digest": plan.cohort.fingerprint,
        "source_type": "local" if is_file else "code",
        "source": json.dumps(source),
        "profile": json.dumps(counts | {"num_rows": manifest.cohort.rows}),
    }


def _study_params(plan: Plan, manifest: Manifest) -> dict[str, Any]:
    """Only what a resumed study cannot change, since MLflow refuses a second value for a parameter."""
    cohort = manifest.cohort.model_dump(include={"subjects", "events", "features", "time_unit"})
    if causes := manifest.cohort.causes:
        cohort |= {"event": causes[0], "competing": causes[1:], "competing_events": manifest.cohort.competing_events}
    return cohort | {
        "data_hash": plan.cohort.fingerprint,
        "splits": len(plan.splits),
        "repeats": len({split.repeat for split in plan.splits}),
        "inner_folds": plan.config.inner_folds,
        "seed": plan.config.seed,
        "horizon": manifest.timeline.horizon,
        "taus": manifest.timeline.taus,
        "lead_metric": plan.lead_metric,
    }


def _learning_curves(result: TaskResult) -> list[tuple[int, dict[str, float]]]:
    """A network's losses, with a step for each epoch."""
    steps = []
    for row in pd.DataFrame(result.records.get(LEARNING_CURVES.name)).itertuples():
        at = f"saved_model/network_{row.network}"
        steps.append((row.epoch, {f"{at}/training_loss": row.training, f"{at}/validation_loss": row.validation}))
    return steps
