"""A validation as an MLflow run."""

import time
from pathlib import Path

from mlflow.entities import Param

from survtrack.study.design.config import TrackingConfig
from survtrack.study.results.validation import RECORD, Validation
from survtrack.tracking.artifacts import log_report
from survtrack.tracking.family import caller_tags
from survtrack.tracking.locations import tracking_uri
from survtrack.tracking.store import artifact_folder, as_metrics, experiment_id, open_client


def log_validation(validation: Validation, folder: Path, config: TrackingConfig) -> None:
    client = open_client(tracking_uri(config))
    tags = {"survtrack.role": "validation"} | {
        f"survtrack.{key}": validation.facts[key] for key in ("model", "model_hash", "data_hash")
    }
    tags |= caller_tags()
    run = client.create_run(experiment_id(client, config.experiment), tags=tags, run_name=validation.name).info.run_id
    values = {"log_rank_p": validation.risk_groups["log_rank_p"].iloc[0]}
    for row in validation.scores.itertuples():
        values |= {row.metric: row.value, f"{row.metric}_low": row.low, f"{row.metric}_high": row.high}
    metrics = as_metrics(values, time.time())
    client.log_batch(run, metrics, [Param(key, str(value)) for key, value in validation.facts.items()])
    artifact_folder(client, run)
    for name in (RECORD, *validation.tables):
        client.log_artifact(run, str(folder / name))
    log_report(client, run, folder)
    client.set_terminated(run)
