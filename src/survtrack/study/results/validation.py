"""The result of validating a frozen model, and its folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from survtrack.core.errors import InputError
from survtrack.core.output.ownership import OwnedFolder, Sharing
from survtrack.core.output.writing import csv_text, parquet_bytes, yaml_text
from survtrack.storage import archive
from survtrack.study.results.events import Events
from survtrack.study.results.origin import reopened
from survtrack.study.results.reading import OWN_FILES

RECORD = "validation.yaml"
TRAINING_COHORT = "This is the cohort that the model was trained on, so these scores are too good."


@dataclass(frozen=True, eq=False)
class Validation:
    """`facts` say which model met which cohort, and how. Only `predictions` has a row for each subject."""

    facts: dict[str, Any]
    scores: pd.DataFrame
    risk_groups: pd.DataFrame
    predictions: pd.DataFrame
    notes: list[str]

    @property
    def name(self) -> str:
        return f"{self.facts['model']} on {self.facts['cohort']}"

    @property
    def events(self) -> Events:
        return Events(self.facts.get("causes"))

    def save(self, folder: OwnedFolder) -> None:
        record = {"format": archive.FORMAT_VERSION, **self.facts, "notes": self.notes}
        folder.write(RECORD, yaml_text(record), Sharing.ANYWHERE)
        folder.write("scores.csv", csv_text(self.scores), Sharing.ANYWHERE)
        folder.write("risk_groups.csv", csv_text(self.risk_groups), Sharing.ANYWHERE)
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
