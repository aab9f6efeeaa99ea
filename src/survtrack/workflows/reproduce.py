"""Run a finished study again from its record, and compare the scores."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from survtrack.core.errors import InputError
from survtrack.study.design.config import TrackingConfig
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from survtrack.study.results.manifest import MANIFEST
from survtrack.study.results.origin import recorded_times
from survtrack.study.results.reading import StudyResult
from survtrack.tracking.locations import tracking_uri, without_credentials
from survtrack.workflows.run import run_plan

TOLERANCE = 1e-6


@dataclass(frozen=True)
class Reproduction:
    """`gaps` has each model's largest relative change in any score; `changes` what else differs between the runs."""

    scores: int
    gaps: dict[str, float]
    changes: list[str]

    @property
    def matches(self) -> bool:
        return all(gap <= TOLERANCE for gap in self.gaps.values())


def reproduce(source: str, overrides: Mapping[str, Any], out: Path | None = None) -> Reproduction:
    """`source` is a results folder or a registered version. Every task is computed afresh, and nothing is tracked."""
    if out and (out / MANIFEST).exists():
        raise InputError(f"{out} holds a study, whose saved tasks would be reused. Give a new --out.")
    with tempfile.TemporaryDirectory() as scratch:
        recorded = StudyResult(_download(source, Path(scratch)) if source.startswith("models:/") else Path(source))
        fresh = {"tracking.enabled": False, "pseudo_values": None}
        times = recorded_times(recorded.manifest)
        plan = make_plan(load_config(recorded.folder / MANIFEST, {**times, **overrides, **fresh}))
        if plan.cohort.fingerprint != recorded.manifest.cohort.hash:
            raise InputError(
                f"{plan.config.data.table} is not the data that the study ran on: its hash is "
                f"{plan.cohort.fingerprint}, not {recorded.manifest.cohort.hash}. Give the original with --data."
            )
        return _compare(recorded, run_plan(plan, out or Path(scratch) / "again"))


def _download(model_uri: str, folder: Path) -> Path:
    from survtrack.tracking.artifacts import download_study
    from survtrack.tracking.store import open_client

    try:
        download_study(open_client(tracking_uri(TrackingConfig())), model_uri, folder)
    except Exception as error:
        raise InputError(f"The study behind {model_uri} cannot be read: {without_credentials(str(error))}") from None
    return folder


def _compare(recorded: StudyResult, again: StudyResult) -> Reproduction:
    both = recorded.scores.merge(again.scores, "outer", ["model", "repeat", "fold", "metric"], suffixes=("", "_again"))
    old = both["value"]
    new = both["value_again"]
    gap = ((old - new).abs() / old.abs().clip(lower=1e-12)).fillna(np.inf).where(old.notna() | new.notna(), 0.0)
    before, after = ({"commit": r.manifest.git_commit, **r.manifest.versions} for r in (recorded, again))
    changes = [
        f"{name} was {value} and is {after.get(name)}" for name, value in before.items() if value != after.get(name)
    ]
    return Reproduction(len(both), gap.groupby(both["model"]).max().to_dict(), changes)
