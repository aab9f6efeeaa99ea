"""A study as MLflow runs: one parent, and a child for each model."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.entities import Metric, Param, RunTag

from survtrack.core.output.ownership import OwnedFolder, Sharing
from survtrack.models.lightning.model import LEARNING_CURVES
from survtrack.study.design.candidates import Candidate
from survtrack.study.design.plan import Plan
from survtrack.study.results.manifest import Manifest
from survtrack.study.results.reading import StudyResult
from survtrack.study.running.tasks import Task, TaskResult
from survtrack.tracking.artifacts import log_artifacts
from survtrack.tracking.locations import tracking_uri
from survtrack.tracking.store import as_metrics, experiment_id, open_client

_UNSAFE_IN_KEYS = re.compile(r"[^\w -]")
_TESTS = ("difference", "low", "high", "p", "holm_p", "wilcoxon_p", "corrected_t_p")


class StudyRuns:
    """A resumed study finds its own runs again, by the id in its results folder."""

    def __init__(self, plan: Plan, manifest: Manifest) -> None:
        self.plan = plan
        self.tags = {"survtrack.study_id": manifest.id, "survtrack.data_hash": plan.cohort.fingerprint}
        if manifest.git_commit:
            self.tags["mlflow.source.git.commit"] = manifest.git_commit.removesuffix("-dirty")
            self.tags["mlflow.source.git.dirty"] = str(manifest.git_commit.endswith("-dirty")).lower()
        # MLflow sees a metric that is logged again with the same timestamp as the same record.
        self.last_finished = 0.0
        self.children: dict[str, str] = {}
        self._connect(tracking_uri(plan.config.tracking))
        self._log(self.parent, params=_study_params(plan, manifest), tags={"mlflow.runName": plan.config.name})

    def add_task(self, task: Task, result: TaskResult) -> None:
        run = self._child(task.candidate)
        self.last_finished = max(self.last_finished, result.finished)
        if task.split is None:
            self._log(
                run,
                _learning_curves(result),
                tags={f"tuned.{name}": value for name, value in result.search.params.items()},
            )
            return
        values = {f"fold/{name}": value for name, value in result.scores.values.items()}
        step = self.plan.splits.index(task.split)
        self._log(run, as_metrics(values | {"fold/seconds": result.seconds}, result.finished, step))

    def finish(self, result: StudyResult) -> str | None:
        """Returns what stood in the way of registering the model, if anything."""
        now = self.last_finished
        means = result.means
        for candidate in self.plan.candidates:
            label = candidate.label
            run = self._child(candidate)
            if label in means.index:
                values = means.loc[label].to_dict() | _tests(result, label) | _by_cause(result, label)
                self._log(run, as_metrics(values, now) + _from_tables(result, label, now))
            self._log(run, tags={"survtrack.failure": result.failures[label]} if label in result.failures else {})
            self.client.set_terminated(run, "FAILED" if label in result.failures else "FINISHED")
        if result.chosen:
            self._log(
                self.parent,
                as_metrics(means.loc[result.chosen].to_dict(), now),
                tags={"survtrack.chosen": result.chosen},
            )
        obstacle = log_artifacts(self.client, self.parent, result, self.plan.config, self.tags)
        has_failed = result.failures or (obstacle and self.plan.config.register_as)
        self.client.set_terminated(self.parent, "FAILED" if has_failed else "FINISHED")
        return obstacle

    def end_unfinished(self) -> None:
        """Mark as killed every run of this study that is still open, those that a dead process left included."""
        everywhere = [experiment.experiment_id for experiment in self.client.search_experiments()]
        query = f"tags.`survtrack.study_id` = '{self.tags['survtrack.study_id']}' and attributes.status = 'RUNNING'"
        for run in self.client.search_runs(everywhere, query):
            self.client.set_terminated(run.info.run_id, "KILLED")

    def _connect(self, uri: str) -> None:
        self.client = open_client(uri)
        if adopted := os.environ.get("MLFLOW_RUN_ID"):
            # `mlflow run` has already made the parent.
            self.parent, self.experiment = adopted, self.client.get_run(adopted).info.experiment_id
            self._log(self.parent, tags=self.tags)
        else:
            self.experiment = experiment_id(self.client, self.plan.config.tracking.experiment)
            self.parent = self._run(self.plan.config.name, {"survtrack.role": "study"})

    def _child(self, candidate: Candidate) -> str:
        if candidate.label not in self.children:
            identity = {"survtrack.model": candidate.label, "survtrack.settings_hash": candidate.fingerprint}
            run = self.children[candidate.label] = self._run(candidate.label, identity)
            searched = {f"search.{name}": values for name, values in candidate.space.items() if candidate.trials}
            fixed = {name: value for name, value in candidate.params.items() if f"search.{name}" not in searched}
            params = {"model": candidate.name, "trials": candidate.trials} | fixed | searched
            self._log(run, params=params, tags={"mlflow.parentRunId": self.parent})
        return self.children[candidate.label]

    def _run(self, name: str, identity: dict[str, str]) -> str:
        wanted = identity | {"survtrack.study_id": self.tags["survtrack.study_id"]}
        query = " and ".join(f"tags.`{key}` = '{value}'" for key, value in wanted.items())
        for run in self.client.search_runs([self.experiment], query, max_results=1):
            self.client.update_run(run.info.run_id, status="RUNNING")
            return run.info.run_id
        return self.client.create_run(self.experiment, tags=self.tags | identity, run_name=name).info.run_id

    def _log(
        self,
        run: str,
        metrics: Iterable[Metric] = (),
        params: Mapping[str, Any] | None = None,
        tags: Mapping[str, Any] | None = None,
    ) -> None:
        self.client.log_batch(
            run,
            list(metrics),
            [Param(key, str(value)) for key, value in (params or {}).items()],
            [RunTag(key, str(value)) for key, value in (tags or {}).items()],
        )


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
