"""A study as MLflow runs: one parent, and a child for each model."""

import re
from pathlib import Path

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric

from survtrack.core.errors import listed
from survtrack.core.output.ownership import OwnedFolder, Sharing
from survtrack.study.results.reading import StudyResult
from survtrack.tracking.artifacts import log_artifacts, log_files
from survtrack.tracking.durations import WorkingTime
from survtrack.tracking.entries import StudyEntry, TaskEntry
from survtrack.tracking.family import PARENT, RunFamily
from survtrack.tracking.store import as_metrics, takes_subjects

_UNSAFE_IN_KEYS = re.compile(r"[^\w -]")
_TESTS = ("difference", "low", "high", "p", "holm_p", "wilcoxon_p", "corrected_t_p")


class StudyRuns(RunFamily):
    def __init__(self, study: StudyEntry, time: WorkingTime) -> None:
        super().__init__(study.config, study.manifest, {"survtrack.data_hash": study.manifest.cohort.hash}, time.opened)
        self.study = study
        self.time = time
        self.children: dict[str, str] = {}
        self.dataset = DatasetInput(Dataset(**study.dataset), [InputTag("mlflow.data.context", "training")])
        self.log(self.parent, params=study.params)
        self.client.log_inputs(self.parent, [self.dataset])

    def add_task(self, task: TaskEntry) -> None:
        self.time.add(task.label, task.finished, task.seconds)
        metrics = [metric for step, values in task.steps for metric in as_metrics(values, task.finished, step)]
        self.log(self._child(task.label), metrics, task.params)

    def add_results(self, folder: Path) -> None:
        """The scores and the saved model, which need not wait for the report."""
        self.result = result = StudyResult(folder)
        # MLflow sees a metric that is logged again with the same timestamp as the same record.
        now = self.time.last_finished
        means = result.means
        for label in self.study.models:
            run = self._child(label)
            if label in means.index:
                values = means.loc[label].to_dict() | _tests(result, label) | _by_cause(result, label)
                self.log(run, as_metrics(values, now) + _from_tables(result, label, now), _tuned(result, label))
            self.log(run, tags={"survtrack.failure": result.failures[label]} if label in result.failures else {})
            self.end(run, label in result.failures, self.time.of_part[label].summed)
        scores = []
        if result.chosen:
            scores = as_metrics(means.loc[result.chosen].to_dict(), now)
            self.log(self.parent, tags={"survtrack.chosen": result.chosen})
        logged, self.obstacle = log_artifacts(self.client, self.parent, result, self.study.config, self.tags)
        self.log(self.parent, [self._of_model(score, logged) for score in scores])

    def finish(self) -> str | None:
        """Send the folder's files. Returns what stood in the way of registering the model, if anything."""
        config = self.study.config
        may_hold_subjects = takes_subjects(self.client, self.parent, config.tracking)
        log_files(self.client, self.parent, self.result.folder, may_hold_subjects)
        has_failed = bool(self.result.failures or (self.obstacle and config.register_as))
        self.end(self.parent, has_failed, self.time.elapsed)
        return self.obstacle

    def _of_model(self, score: Metric, model_id: str | None) -> Metric:
        """So that the page of Models shows it."""
        data = self.dataset.dataset
        return Metric(score.key, score.value, score.timestamp, score.step, model_id, data.name, data.digest)

    def _child(self, label: str) -> str:
        if label not in self.children:
            model = self.study.models[label]
            identity = {"survtrack.model": label, "survtrack.settings_hash": model.settings_hash}
            run = self.children[label] = self.run(label, identity, self.time.of_part[label].first_started)
            self.log(run, params=model.params, tags={PARENT: self.parent})
            self.client.log_inputs(run, [self.dataset])
        return self.children[label]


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
