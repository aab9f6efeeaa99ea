"""A grid as MLflow runs: one parent, over each cohort's study or over each simulated setting and model."""

from collections.abc import Iterator
from contextlib import contextmanager

from survtrack.study.design.config import StudyConfig
from survtrack.study.grid.cohorts import CohortsResult
from survtrack.study.grid.replications import CELL, replication_means
from survtrack.study.grid.results import GridResult
from survtrack.tracking.artifacts import log_files
from survtrack.tracking.durations import WorkingTime
from survtrack.tracking.family import PARENT, STUDY_ID, RunFamily
from survtrack.tracking.store import as_metrics

_TESTS = ("difference", "low", "high", "wilcoxon_p", "holm_p")


def log_simulations(result: GridResult, config: StudyConfig, time: WorkingTime) -> None:
    now = time.last_finished
    keys = [*CELL, "model"]
    pairs = dict(list(result.comparisons[result.comparisons["metric"].isin(["mse", "mae"])].groupby(keys)))
    with _parent_run(result, config, time) as family:
        for place, rows in replication_means(result.scores).groupby(keys, sort=False):
            name = "{4}, experiment {0}, K {1}, n {2}, p {3}".format(*place)
            run = family.run(name, {"survtrack.cell": name}, time.opened)
            values = rows.groupby("metric")["value"].mean().to_dict()
            for pair in pairs[place].to_dict("records") if place in pairs else ():
                values |= {f"vs_{pair['other'].replace('+', '.')}/{pair['metric']}_{t}": pair[t] for t in _TESTS}
            metrics = as_metrics(values, now)
            for row in rows.itertuples():
                metrics += as_metrics({f"replication/{row.metric}": row.value}, now, row.replication)
            family.log(run, metrics, dict(zip(keys, place, strict=True)), {PARENT: family.parent})
            family.end(run, False, time.of_part[place].summed)


def log_cohorts(result: CohortsResult, config: StudyConfig, time: WorkingTime) -> None:
    with _parent_run(result, config, time) as family:
        client = family.client
        everywhere = [experiment.experiment_id for experiment in client.search_experiments()]
        for name, study in result.studies.items():
            query = f"tags.`{STUDY_ID}` = '{study.manifest.id}' and tags.`survtrack.role` = 'study'"
            for run in client.search_runs(everywhere, query):
                family.log(run.info.run_id, tags={PARENT: family.parent, "survtrack.cohort": name})
        values = {}
        for model, row in result.ranks_by(result.lead_metric).iterrows():
            values[f"mean_rank/{model.replace('+', '.')}"] = row["mean_rank"]
            values |= row[["friedman_p", "critical_difference"]].to_dict()
        tags = {"survtrack.winner": result.winner, "survtrack.lead_metric": result.lead_metric}
        family.log(family.parent, as_metrics(values, time.opened), tags=tags)


@contextmanager
def _parent_run(result: GridResult, config: StudyConfig, time: WorkingTime) -> Iterator[RunFamily]:
    family = RunFamily(config, result.manifest, {}, time.opened)
    try:
        yield family
        log_files(family.client, family.parent, result.folder, may_hold_subjects=False)
        family.end(family.parent, bool(result.failures), time.elapsed)
    finally:
        family.end_unfinished()
