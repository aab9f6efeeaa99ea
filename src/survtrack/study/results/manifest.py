"""study.yaml: what a results folder records of its study."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, field_serializer

from survtrack.core.errors import InputError
from survtrack.core.output.writing import yaml_text
from survtrack.files.table import Step
from survtrack.metrics.predictions import SinceEntry, Timeline
from survtrack.storage.archive import check_format
from survtrack.storage.migrations import format_1_manifest
from survtrack.study.design.config import StudyConfig
from survtrack.study.design.provenance import recorded_config

MANIFEST = "study.yaml"


class _Facts(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Origin(_Facts):
    """Which code made a folder's results. `resumed_at` lists later commits that had the same code."""

    format: int
    id: str
    code: str | None
    git_commit: str | None
    resumed_at: list[str] = []
    versions: dict[str, str]


class Record(Origin):
    """What a study and a grid of studies both record."""

    config: StudyConfig

    def as_yaml(self) -> str:
        return yaml_text(self.model_dump(mode="json"))

    @field_serializer("config")
    def _as_recorded(self, config: StudyConfig) -> dict[str, Any]:
        return recorded_config(config)


class CohortFacts(_Facts):
    """`rows` is more than `subjects` where a subject has several."""

    hash: str
    file_sha256: dict[str, str]
    subjects: int
    rows: int
    events: int
    censoring: dict[str, int]
    delayed_entry: bool
    features: int
    omics_features: int
    missing_cells: int
    flow: list[Step]
    left_out: dict[str, str]
    follow_up: float
    time_unit: str | None
    has_groups: bool = False
    causes: list[str] | None = None
    competing_events: int = 0
    may_hide_competing: bool = True
    median_follow_up: float | None = None
    mean_time_at_risk: float | None = None
    parameters: int | None = None


class TimelineFacts(_Facts):
    horizon: float
    taus: list[float]
    likelihood_grid: list[float]
    since_entry: SinceEntry | None = None

    def as_timeline(self) -> Timeline:
        return Timeline(self.horizon, np.array(self.taus), np.array(self.likelihood_grid), self.since_entry)


class ModelFacts(_Facts):
    """What the methods paragraph says of a model. `fixed` has the settings that differ from the defaults."""

    name: str
    fixed: dict[str, str]
    steps: dict[str, str]
    trials: int
    imputer: str
    is_plain_regression: bool = False


class Manifest(Record):
    """`fingerprint` covers the data, splits and times, and `candidates` has each model's own."""

    fingerprint: str
    cohort: CohortFacts
    splits: int
    timeline: TimelineFacts
    lead_metric: str
    candidates: dict[str, str]
    models: dict[str, ModelFacts]
    normalised_counts: bool
    is_finished: bool = False
    notes: list[str] = []
    failures: dict[str, str] = {}
    chosen: str | None = None


def read_record[Recorded: Record](path: Path, kind: type[Recorded]) -> Recorded:
    try:
        values = yaml.safe_load(path.read_bytes())
        check_format(values["format"], path)
        return kind.model_validate(format_1_manifest(values) if values["format"] == 1 else values)
    except yaml.YAMLError, KeyError, TypeError, ValidationError:
        raise InputError(f"{path} is damaged, or was not written by survtrack. Use another folder.") from None


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a results folder: it has no {MANIFEST}. Give the --out of a study.")
    return read_record(folder / MANIFEST, Manifest)
