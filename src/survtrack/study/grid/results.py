"""The results folder of a grid: one study of many cohorts, real or simulated."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from survtrack.core.errors import InputError, listed
from survtrack.core.output.ownership import OwnedFolder, Sharing
from survtrack.core.output.writing import csv_text
from survtrack.study.design import provenance
from survtrack.study.design.config import StudyConfig
from survtrack.study.grid.replications import CELL, grid_differences, grid_summary
from survtrack.study.results import origin
from survtrack.study.results.manifest import Record, read_record
from survtrack.study.results.reading import OWN_FILES

GRID_MANIFEST = "grid.yaml"


@dataclass(frozen=True, eq=False, repr=False)
class GridResult:
    """`scores` has a row for each cell, replication, model, split and metric."""

    folder: Path
    manifest: Record
    scores: pd.DataFrame
    failures: dict[str, str]
    notes: list[str]

    @property
    def name(self) -> str:
        return self.manifest.config.name

    @cached_property
    def summary(self) -> pd.DataFrame:
        return grid_summary(self.scores)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return grid_differences(self.scores)

    @property
    def means(self) -> pd.DataFrame:
        return self.summary.pivot_table("mean", [*CELL, "model"], "metric", sort=False)

    def write(self, files: OwnedFolder) -> None:
        for name, table in self.tables().items():
            files.write(f"{name}.csv", csv_text(table), Sharing.ANYWHERE)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"scores": self.scores, "summary": self.summary, "comparisons": self.comparisons}

    def __repr__(self) -> str:
        return self.means.to_string()

    def _repr_html_(self) -> str:
        return self.means.to_html()


@contextmanager
def claimed_grid(path: Path, config: StudyConfig, notes: list[str]) -> Iterator[tuple[OwnedFolder, Record]]:
    """Start, resume or extend the grid in a folder, and give its manifest. Other work is never overwritten."""
    folder = OwnedFolder(path)
    recorded = provenance.recorded_config(config)
    with folder.locked():
        made_by = origin.new_origin()
        if (path / GRID_MANIFEST).exists():
            earlier = read_record(path / GRID_MANIFEST, Record)
            _refuse_other_grid(path, provenance.recorded_config(earlier.config), recorded)
            folder = origin.reopened(path)
            folder.require_free([GRID_MANIFEST])
            if origin.has_same_code(earlier):
                made_by = origin.resumed_origin(earlier)
            else:
                notes.append(origin.set_aside(folder, earlier, GRID_MANIFEST))
        else:
            folder.require_empty(but=origin.EARLIER)
        folder.require_free(OWN_FILES)
        manifest = Record(**made_by.model_dump(), config=config)
        folder.write(GRID_MANIFEST, manifest.as_yaml(), Sharing.ANYWHERE)
        yield folder, manifest


def _refuse_other_grid(folder: Path, earlier: dict[str, Any], now: dict[str, Any]) -> None:
    before, after = (config | (config["simulation"] or {}) | {"simulation": None} for config in (earlier, now))
    if changed := [key for key, value in before.items() if not _extends(key, value, after.get(key))]:
        raise InputError(f"{folder} holds a grid with other {listed(changed)}. Give another --out.")


def _extends(key: str, before: Any, after: Any) -> bool:
    if key in ("choose", "analyses"):
        return True
    if key in (*CELL, "models"):
        return set(before) <= set(after or ()) and bool(before) == bool(after)
    if key == "cohorts" and bool(before) != bool(after):
        return False
    if key in ("settings", "cohorts"):
        return before.items() <= after.items()
    return before <= (after or 0) if key == "replications" else before == after
