"""The result of validating a frozen model, and its folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from survtrack.core import storage
from survtrack.core.errors import InputError
from survtrack.core.files import write_csv, write_parquet, write_whole
from survtrack.study.claims import require_empty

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

    def save(self, folder: Path) -> None:
        record = {"format": storage.FORMAT_VERSION, **self.facts, "notes": self.notes}
        write_whole(folder / RECORD, yaml.safe_dump(record, sort_keys=False, allow_unicode=True))
        write_csv(folder / "scores.csv", self.scores)
        write_csv(folder / "risk_groups.csv", self.risk_groups)
        write_parquet(folder / "predictions.parquet", self.predictions)


def check_folder(folder: Path, facts: dict[str, Any]) -> None:
    """Only the same model's validation on the same cohort is replaced."""
    if (folder / RECORD).is_file():
        earlier = yaml.safe_load((folder / RECORD).read_bytes())
        if any(earlier.get(key) != facts[key] for key in ("model_hash", "data_hash")):
            raise InputError(f"{folder} holds a validation of another model or cohort. Give another --out.")
    else:
        require_empty(folder)
