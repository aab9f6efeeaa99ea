"""A study as MLflow runs: one parent, and a child for each model."""

import json
import re
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric

from survtrack.core.errors import listed
from survtrack.core.output.ownership import OwnedFolder, Sharing
from survtrack.models.lightning.model import LEARNING_CURVES
from survtrack.study.design.candidates import Candidate
from survtrack.study.design.cohorts import table_name
from survtrack.study.design.plan import Plan
from survtrack.study.results.manifest import Manifest
from survtrack.study.results.reading import StudyResult
from survtrack.study.running.tasks import Task, TaskResult
from survtrack.tracking.artifacts import log_artifacts
from survtrack.tracking.durations import WorkingTime
from survtrack.tracking.family import PARENT, RunFamily
from survtrack.tracking.store import as_metrics

_UNSAFE_IN_KEYS = re.compile(r"[^\w -]")
_TESTS = ("difference", "low", "high", "p", "holm_p", "wilcoxon_p", "corrected_t_p")


class StudyRuns(RunFamily):
    def __init__(self, plan: Plan, manifest: Manifest, time: WorkingTime) -> None:
        super().__init__(plan.config, manifest, {"survtrack.data_hash": plan.cohort.fingerprint}, time.opened)
        self.plan = plan
        self.time = time
        self.children: dict[str, str] = {}
        self.dataset = _dataset(plan, manifest)
        self.log(self.parent, params=_study_params(plan, manifest))
        self.client.log_inputs(self.parent, [self.dataset])

    def add_task(self, task: Task, result: TaskResult) -> None:
        self.time.add(task.candidate.label, result.finished, result.seconds)
        run = self._child(task.candidate)
        if task.split is None:
            tuned = {f"tuned.{name}": value for name, value in result.search.params.items()}
            self.log(run, _learning_curves(result), tuned)
            return
        values = {f"fold/{name}": value for name, value in result.scores.values.items()}
        step = self.plan.splits.index(task.split)
        self.log(run, as_metrics(values | {"fold/seconds": result.seconds}, result.finished, step))

    def finish(self, result: StudyResult) -> str | None:
        """Returns what stood in the way of registering the model, if anything."""
        # MLflow sees a metric that is logged again with the same timestamp as the same record.
        now = self.time.last_finished
        means = result.means
        for candidate in self.plan.candidates:
            label = candidate.label
            run = self._child(candidate)
            if label in means.index:
                values = means.loc[label].to_dict() | _tests(result, label) | _by_cause(result, label)
                self.log(run, as_metrics(values, now) + _from_tables(result, label, now), _tuned(result, label))
            self.log(run, tags={"survtrack.failure": result.failures[label]} if label in result.failures else {})
            self.end(run, label in result.failures, self.time.of_part[label].summed)
        scores = []
        if result.chosen:
            scores = as_metrics(means.loc[result.chosen].to_dict(), now)
            self.log(self.parent, tags={"survtrack.chosen": result.chosen})
        logged, obstacle = log_artifacts(self.client, self.parent, result, self.plan.config, self.tags)
        self.log(self.parent, [self._of_model(score, logged) for score in scores])
        has_failed = bool(result.failures or (obstacle and self.plan.config.register_as))
        self.end(self.parent, has_failed, self.time.elapsed)
        return obstacle

    def _of_model(self, score: Metric, model_id: str | None) -> Metric:
        """So that the page of Models shows it."""
        data = self.dataset.dataset
        return Metric(score.key, score.value, score.timestamp, score.step, model_id, data.name, data.digest)

    def _child(self, candidate: Candidate) -> str:
        label = candidate.label
        if label not in self.children:
            identity = {"survtrack.model": label, "survtrack.settings_hash": candidate.fingerprint}
            run = self.children[label] = self.run(label, identity, self.time.of_part[label].first_started)
            searched = {f"search.{name}": values for name, values in candidate.space.items() if candidate.trials}
            fixed = {name: value for name, value in candidate.params.items() if f"search.{name}" not in searched}
            params = {"model": candidate.name, "trials": candidate.trials} | fixed | searched
            self.log(run, params=params, tags={PARENT: self.parent})
            self.client.log_inputs(run, [self.dataset])
        return self.children[label]


def _dataset(plan: Plan, manifest: Manifest) -> DatasetInput:
    """Its name, place, hash and counts. No row of it goes to MLflow."""
    table = plan.config.data.table
    name = table_name(Path(table)) if table else plan.config.name
    is_file = table is not None and Path(table).is_file()
    kind = "local" if is_file else "code"
    source = {"uri": str(Path(str(table)).resolve())} if is_file else {}
    counts = manifest.cohort.model_dump(include={"subjects", "events", "features"})
    profile = json.dumps(counts | {"num_rows": manifest.cohort.rows})
    dataset = Dataset(name, plan.cohort.fingerprint, kind, json.dumps(source), profile=profile)
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])


def _tuned(result: StudyResult, model: str) -> dict[str, str]:
    """What the search chose in each split."""
    own = result.tuned[result.tuned["model"] == model]
    return {f"fold_tuned.{name}": listed(map(_as_typed, rows["value"]), 50) for name, rows in own.groupby("parameter")}


def _as_typed(value: object) -> str:
    """The same text whatever type pandas gave the column, which depends on the study's other models."""
    try:
        return f"{float(str(value)):.6g}"
    except ValueError:
        return str(value)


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


def _tests(result: StudyResult, model: str) -> dict[str, float]:
    """This model against each earlier one, by the lead score and by C. comparisons.csv has the rest."""
    table = result.comparisons
    rows = table[(table["model"] == model) & table["metric"].isin([result.lead_metric, "c_index"])]
    return {
        f"vs_{row['other'].replace('+', '.')}/{row['metric']}_{name}": row[name]
        for row in rows.to_dict("records")
        for name in _TESTS
    }


def _by_cause(result: StudyResult, model: str) -> dict[str, float]:
    """Where events compete, each one's scores at fixed times. The other scores are of the event of interest."""
    if result.scores_by_time is None or not result.events.causes:
        return {}
    own = result.scores_by_time[result.scores_by_time["model"] == model]
    # The mean over any landmarks, as in the other scores.
    own = own.groupby(["cause", "metric", "time"], as_index=False)["value"].mean()
    return {
        f"cause_{_UNSAFE_IN_KEYS.sub('_', row.cause)}/{row.metric}_at_{row.time:.10g}": row.value
        for row in own.itertuples()
    }


def _learning_curves(result: TaskResult) -> list[Metric]:
    """A network's losses, with a step for each epoch."""
    metrics = []
    for row in pd.DataFrame(result.records.get(LEARNING_CURVES.name)).itertuples():
        at = f"saved_model/network_{row.network}"
        losses = {f"{at}/training_loss": row.training, f"{at}/validation_loss": row.validation}
        metrics += as_metrics(losses, result.finished, row.epoch)
    return metrics


def _from_tables(result: StudyResult, model: str, now: float) -> list[Metric]:
    """The means of any further table of `model`, `metric` and `value`, by `step` if it has one."""
    metrics = []
    for path in map(Path, OwnedFolder(result.folder).files(Sharing.ANYWHERE, within="tables/")):
        table = result.table(path.stem)
        if table is not None and {"model", "metric", "value"} <= set(table.columns):
            own = table.assign(step=table.get("step", 0))[table["model"] == model]
            for (metric, step), value in own.groupby(["metric", "step"])["value"].mean().items():
                metrics += as_metrics({f"{path.stem}/{_UNSAFE_IN_KEYS.sub('_', str(metric))}": value}, now, int(step))
    return metrics
