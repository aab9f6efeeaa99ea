"""Run one study on every cohort of a grid: the user's own cohorts, or simulated ones."""

import logging
from pathlib import Path
from typing import Protocol

from tqdm import tqdm

from survtrack.core.output.ownership import OwnedFolder
from survtrack.study.design.config import StudyConfig
from survtrack.study.grid.results import GridResult, claimed_grid
from survtrack.study.results.manifest import Record
from survtrack.tracking.locations import without_credentials
from survtrack.workflows.simulations import Simulations

logger = logging.getLogger("survtrack")


class Members[Result: GridResult](Protocol):
    """The cohorts of a grid. Making it finds any mistake in the settings, before anything is written."""

    # A hash that names the default results folder.
    identity: str

    def __len__(self) -> int: ...

    def run(self, number: int, files: OwnedFolder) -> None:
        """Compute what is not yet saved of one cohort."""

    def finish(self, files: OwnedFolder, manifest: Record, notes: list[str]) -> Result:
        """Gather the results, and write the report."""

    def log(self, result: Result) -> None:
        """Hand the whole to MLflow."""


def run_grid(config: StudyConfig, out: str | Path | None, progress: bool = True) -> GridResult:
    """Each finished task is saved, so the same call resumes."""
    if not config.cohorts:
        return run_members(Simulations(config), config, out, progress)
    # These import this module.
    from survtrack.workflows.cohorts import CohortStudies
    from survtrack.workflows.run import NotRegisteredError

    members = CohortStudies(config, progress)
    result = run_members(members, config, out, progress)
    if members.unregistered:
        raise NotRegisteredError(" ".join(members.unregistered), result)
    return result


def run_members[Result: GridResult](
    members: Members[Result], config: StudyConfig, out: str | Path | None, progress: bool = True
) -> Result:
    folder = Path(out or f"runs/grid-{members.identity[:8]}")
    notes: list[str] = []
    with claimed_grid(folder, config, notes) as (files, manifest):
        for number in tqdm(range(len(members)), unit="cohort", smoothing=0, leave=False, disable=not progress):
            members.run(number, files)
        result = members.finish(files, manifest, notes)
        result.write(files)
        if config.tracking.enabled:
            _track(members, result)
    return result


def _track[Result: GridResult](members: Members[Result], result: Result) -> None:
    try:
        members.log(result)
    except Exception as error:
        message = "MLflow could not be written (%s). The results are whole; the same command logs them again."
        logger.warning(message, without_credentials(str(error)))
