"""A validation as an MLflow run."""

import math
import time
from pathlib import Path

from mlflow.entities import Metric, Param

from survtrack.study.config import TrackingConfig
from survtrack.study.validation import RECORD, Validation
from survtrack.tracking.locations import tracking_uri
from survtrack.tracking.store import experiment_id, open_client

# None of these holds a row for each subject.
_ARTIFACTS = (RECORD, "scores.csv", "risk_groups.csv", "report.html")


def log_validation(validation: Validation, folder: Path, config: TrackingConfig) -> None:
    client = open_client(tracking_uri(config))
    tags = {"survtrack.role": "validation"} | {
        f"survtrack.{key}": validation.facts[key] for key in ("model", "model_hash", "data_hash")
    }
    run = client.create_run(experiment_id(client, config.experiment), tags=tags, run_name=validation.name).info.run_id
    values = {"log_rank_p": validation.risk_groups["log_rank_p"].iloc[0]}
    for row in validation.scores.itertuples():
        values |= {row.metric: row.value, f"{row.metric}_low": row.low, f"{row.metric}_high": row.high}
    now = int(time.time() * 1000)
    metrics = [Metric(key, value, now, 0) for key, value in values.items() if math.isfinite(value)]
    client.log_batch(run, metrics, [Param(key, str(value)) for key, value in validation.facts.items()])
    for name in _ARTIFACTS:
        client.log_artifact(run, str(folder / name))
    client.set_terminated(run)
