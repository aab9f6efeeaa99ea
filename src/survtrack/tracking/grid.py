"""A grid of simulations as MLflow runs: one parent, and a child for each cell and model."""

from survtrack.study.design.plan import Plan
from survtrack.study.grid.replications import CELL, replication_means
from survtrack.study.grid.results import GRID_MANIFEST, GridResult
from survtrack.tracking.locations import tracking_uri
from survtrack.tracking.runs import StudyRuns
from survtrack.tracking.store import artifact_folder, as_metrics

_TESTS = ("difference", "low", "high", "wilcoxon_p", "holm_p")


class GridRuns(StudyRuns):
    def __init__(self, first: Plan, result: GridResult, finished: float) -> None:
        self.plan = first
        self.result = result
        self.last_finished = finished
        self.tags = {"survtrack.study_id": result.manifest.id}
        self._connect(tracking_uri(first.config.tracking))

    def log(self) -> None:
        result = self.result
        now = self.last_finished
        keys = [*CELL, "model"]
        pairs = dict(list(result.comparisons[result.comparisons["metric"].isin(["mse", "mae"])].groupby(keys)))
        try:
            for place, rows in replication_means(result.scores).groupby(keys, sort=False):
                name = "{4}, experiment {0}, K {1}, n {2}, p {3}".format(*place)
                run = self._run(name, {"survtrack.cell": name})
                values = rows.groupby("metric")["value"].mean().to_dict()
                for pair in pairs[place].to_dict("records") if place in pairs else ():
                    values |= {f"vs_{pair['other'].replace('+', '.')}/{pair['metric']}_{t}": pair[t] for t in _TESTS}
                metrics = as_metrics(values, now)
                for row in rows.itertuples():
                    metrics += as_metrics({f"replication/{row.metric}": row.value}, now, row.replication)
                self._log(run, metrics, dict(zip(keys, place, strict=True)), {"mlflow.parentRunId": self.parent})
                self.client.set_terminated(run, "FINISHED")
            artifact_folder(self.client, self.parent)
            for name in (GRID_MANIFEST, "scores.csv", "summary.csv", "comparisons.csv", "report.html"):
                self.client.log_artifact(self.parent, str(result.folder / name))
            self.client.set_terminated(self.parent, "FAILED" if result.failures else "FINISHED")
        finally:
            self.end_unfinished()
