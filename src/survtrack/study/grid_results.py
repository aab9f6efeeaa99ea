"""The results folder of a grid of simulations."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from survtrack.core.errors import InputError, listed
from survtrack.core.files import write_csv, write_whole
from survtrack.core.storage import FORMAT_VERSION
from survtrack.study import provenance
from survtrack.study.claims import locked, require_empty
from survtrack.study.config import StudyConfig
from survtrack.study.grid import CELL, grid_differences, grid_summary

GRID_MANIFEST = "grid.yaml"


@dataclass(frozen=True, eq=False, repr=False)
class GridResult:
    """`scores` has a row for each cell, replication, model, split and metric."""

    folder: Path
    manifest: dict[str, Any]
    scores: pd.DataFrame
    failures: dict[str, str]

    @property
    def name(self) -> str:
        return self.manifest["config"]["name"]

    @cached_property
    def summary(self) -> pd.DataFrame:
        return grid_summary(self.scores)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return grid_differences(self.scores)

    @property
    def means(self) -> pd.DataFrame:
        return self.summary.pivot_table("mean", [*CELL, "model"], "metric", sort=False)

    def write(self) -> None:
        for name in ("scores", "summary", "comparisons"):
            write_csv(self.folder / f"{name}.csv", getattr(self, name))

    def __repr__(self) -> str:
        return self.means.to_string()


@contextmanager
def claimed_grid(folder: Path, config: StudyConfig) -> Iterator[dict[str, Any]]:
    """Start, resume or extend the grid in `folder`, and give its manifest. Other work is never overwritten."""
    with locked(folder):
        recorded = provenance.recorded_config(config)
        manifest = {"format": FORMAT_VERSION, "id": _grid_id(folder, recorded), "config": recorded}
        manifest |= {"git_commit": provenance.git_commit(), "versions": provenance.versions()}
        write_whole(folder / GRID_MANIFEST, yaml.safe_dump(manifest, sort_keys=False, allow_unicode=True))
        yield manifest


def _grid_id(folder: Path, now: dict[str, Any]) -> str:
    if not (folder / GRID_MANIFEST).exists():
        require_empty(folder)
        return uuid.uuid4().hex
    earlier = yaml.safe_load((folder / GRID_MANIFEST).read_bytes())
    before, after = (config | config["simulation"] | {"simulation": None} for config in (earlier["config"], now))
    if changed := [key for key, value in before.items() if not _extends(key, value, after.get(key))]:
        raise InputError(f"{folder} holds a grid with other {listed(changed)}. Give another --out.")
    return earlier["id"]


def _extends(key: str, before: Any, after: Any) -> bool:
    if key in (*CELL, "models"):
        return set(before) <= set(after) and bool(before) == bool(after)
    if key == "settings":
        return before.items() <= after.items()
    return before <= after if key == "replications" else before == after
