"""The result of validating a frozen model, and its folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from survtrack.core.errors import InputError
from survtrack.core.output.ownership import OwnedFolder, Sharing
from survtrack.core.output.writing import csv_text, parquet_bytes, yaml_text
from survtrack.metrics.predictions import Timeline
from survtrack.stats.paired import Estimate
from survtrack.storage import archive
from survtrack.study.results.events import Events
from survtrack.study.results.origin import reopened
from survtrack.study.results.reading import OWN_FILES

RECORD = "validation.yaml"
# The label of the new cohort's own curve, which has no covariates but knows the outcomes.
OWN_CURVE = "km"
TRAINING_COHORT = "This is the cohort that the model was trained on, so these scores are too good."


@dataclass(frozen=True, eq=False)
class Scored:
    """The `Evidence` of a validation, whose models are the `chosen` one, the cohort's own curve, and any update."""

    chosen: str
    summary: pd.DataFrame
    scores_by_time: pd.DataFrame
    predictions: pd.DataFrame
    timeline: Timeline
    time_unit: str | None
    events: Events

    @property
    def means(self) -> pd.DataFrame:
        return self.summary.pivot(index="model", columns="metric", values="mean")


@dataclass(frozen=True, eq=False)
class Validation:
    """`facts` say which model met which cohort, and how. `predictions` and `scored` have a row for each subject.

    `excess_ibs` is the model's IBS less that of the cohort's own curve.
    """

    facts: dict[str, Any]
    scored: Scored
    scores: pd.DataFrame
    recalibrated_scores: pd.DataFrame | None
    excess_ibs: Estimate
    calibration: pd.DataFrame
    net_benefit: pd.DataFrame
    case_mix: pd.DataFrame
    risk_groups: pd.DataFrame
    predictions: pd.DataFrame
    notes: list[str]

    @property
    def name(self) -> str:
        return f"{self.facts['model']} on {self.facts['cohort']}"

    @property
    def events(self) -> Events:
        return self.scored.events

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Those that may be shared, by the names of their files."""
        tables = {
            "scores.csv": self.scores,
            "scores_by_time.csv": self.scored.scores_by_time,
            "calibration.csv": self.calibration,
            "net_benefit.csv": self.net_benefit,
            "case_mix.csv": self.case_mix,
            "risk_groups.csv": self.risk_groups,
        }
        if self.recalibrated_scores is not None:
            tables["recalibrated_scores.csv"] = self.recalibrated_scores
        return tables

    def save(self, folder: OwnedFolder) -> None:
        folder.require_free(self.tables)
        record = {"format": archive.FORMAT_VERSION, **self.facts, "notes": self.notes}
        folder.write(RECORD, yaml_text(record), Sharing.ANYWHERE)
        for name, table in self.tables.items():
            folder.write(name, csv_text(table), Sharing.ANYWHERE)
        folder.write("predictions.parquet", parquet_bytes(self.predictions), Sharing.LOCALLY)


def validation_folder(path: Path, facts: dict[str, Any]) -> OwnedFolder:
    """Only the same model's validation on the same cohort is replaced."""
    if not (path / RECORD).is_file():
        folder = OwnedFolder(path)
        folder.require_empty()
        return folder
    earlier = _read_facts(path / RECORD)
    if any(earlier.get(key) != facts[key] for key in ("model_hash", "data_hash")):
        raise InputError(f"{path} holds a validation of another model or cohort. Give another --out.")
    folder = reopened(path)
    folder.require_free([RECORD, "risk_groups.csv", *OWN_FILES])
    return folder


def _read_facts(path: Path) -> dict[str, Any]:
    try:
        facts = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError:
        facts = None
    if not isinstance(facts, dict):
        raise InputError(f"{path} is damaged, or was not written by survtrack. Give another --out.")
    return facts
