"""A parent run and its children, which a resumed study finds again by the id in its results folder."""

import getpass
import os
from collections.abc import Iterable, Mapping
from typing import Any

from mlflow.entities import Metric, Param, RunTag

from survtrack.study.design.config import StudyConfig
from survtrack.study.results.manifest import Origin
from survtrack.tracking.locations import tracking_uri
from survtrack.tracking.store import experiment_id, open_client

STUDY_ID = "survtrack.study_id"
PARENT = "mlflow.parentRunId"


class RunFamily:
    def __init__(self, config: StudyConfig, origin: Origin, tags: Mapping[str, str], started: float) -> None:
        self.tags = {STUDY_ID: origin.id, **tags, **_commit_tags(origin.git_commit)}
        self.client = open_client(tracking_uri(config.tracking))
        self._earlier_seconds: dict[str, float] = {}
        if adopted := os.environ.get("MLFLOW_RUN_ID"):
            # `mlflow run` has already made the parent.
            self.parent = adopted
            self.experiment = self.client.get_run(adopted).info.experiment_id
            self.log(adopted, tags=self.tags | {"survtrack.role": "study"})
        else:
            self.experiment = os.environ.get("MLFLOW_EXPERIMENT_ID") or experiment_id(
                self.client, config.tracking.experiment
            )
            self.parent = self.run(config.name, {"survtrack.role": "study"}, started)
        self.log(self.parent, tags={"mlflow.runName": config.name})

    def run(self, name: str, identity: dict[str, str], started: float) -> str:
        """The study's run with these tags, which is made if there is none."""
        wanted = identity | {STUDY_ID: self.tags[STUDY_ID]}
        query = " and ".join(f"tags.`{key}` = '{value}'" for key, value in wanted.items())
        for found in self.client.search_runs([self.experiment], query, max_results=1):
            info = found.info
            if info.status == "FINISHED":
                self._earlier_seconds[info.run_id] = (info.end_time - info.start_time) / 1000
            self.client.update_run(info.run_id, status="RUNNING")
            return info.run_id
        tags = self.tags | identity | caller_tags()
        return self.client.create_run(self.experiment, int(started * 1000), tags, name).info.run_id

    def log(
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

    def end(self, run: str, has_failed: bool, seconds: float) -> None:
        """MLflow shows end minus start as the duration, so a study that resumes next week must not end then."""
        seconds = max(seconds, self._earlier_seconds.get(run, 0.0))
        end = self.client.get_run(run).info.start_time + round(seconds * 1000)
        self.client.set_terminated(run, "FAILED" if has_failed else "FINISHED", end)

    def end_unfinished(self) -> None:
        """Mark as killed every run of this study that is still open, those that a dead process left included."""
        everywhere = [experiment.experiment_id for experiment in self.client.search_experiments()]
        query = f"tags.`{STUDY_ID}` = '{self.tags[STUDY_ID]}' and attributes.status = 'RUNNING'"
        for run in self.client.search_runs(everywhere, query):
            self.client.set_terminated(run.info.run_id, "KILLED")


def caller_tags() -> dict[str, str]:
    """Who started a run, and how."""
    tags = {"mlflow.user": _user(), "mlflow.source.name": "survtrack", "mlflow.source.type": "LOCAL"}
    if experiment := os.environ.get("DVC_EXP_NAME"):
        tags["dvc.experiment"] = experiment
    return tags


def _user() -> str:
    try:
        return getpass.getuser()
    except OSError:
        # A container may run under a number that has no name.
        return "unknown"


def _commit_tags(commit: str | None) -> dict[str, str]:
    if not commit:
        return {}
    is_dirty = commit.endswith("-dirty")
    return {"mlflow.source.git.commit": commit.removesuffix("-dirty"), "mlflow.source.git.dirty": str(is_dirty).lower()}
