"""Say what differs between two results, and whether the new one is worse."""

import logging
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from survtrack.core.errors import InputError, listed, suggestion
from survtrack.metrics.scorer import METRICS
from survtrack.study.changes.facts import changed_facts
from survtrack.study.changes.scores import Criteria, Moves, paired_moves, unpaired_moves
from survtrack.study.grid.cohorts import load_studies
from survtrack.study.results.mean_scores import mean_scores, read_mean_scores
from survtrack.study.results.reading import StudyResult


@dataclass(frozen=True, eq=False)
class Changes:
    """`facts` has a line for each difference, under its heading."""

    facts: dict[str, list[str]]
    moves: Moves


def compare(old: str, new: Path, criteria: Criteria) -> Changes:
    """`old` is a results folder, a JSON file of mean scores, or a git revision at which DVC holds `new`."""
    after = load_studies(new)
    _check_names(criteria, after)
    if Path(old).is_file():
        leads = {name: study.lead_metric for name, study in after.items()}
        return Changes({}, unpaired_moves(read_mean_scores(Path(old)), mean_scores(after), leads, criteria))
    with tempfile.TemporaryDirectory() as scratch:
        before = load_studies(Path(old) if Path(old).is_dir() else _from_dvc(old, new, Path(scratch) / "old"))
        if not before.keys() & after.keys():
            raise InputError(f"{old} and {new} have no cohort in common. To compare one, give its cohorts/NAME folder.")
        return Changes(_facts(before, after), paired_moves(before, after, criteria))


def _check_names(criteria: Criteria, studies: Mapping[str, StudyResult]) -> None:
    models = sorted({model for study in studies.values() for model in study.manifest.candidates})
    for option, names, known in (("--metric", criteria.metrics, list(METRICS)), ("--model", criteria.models, models)):
        for name in names:
            if name not in known:
                raise InputError(f"{option} {name} is not in the new results. {suggestion(name, known)}")


def _facts(old: Mapping[str, StudyResult], new: Mapping[str, StudyResult]) -> dict[str, list[str]]:
    """A difference that every cohort has is said once."""
    by_cohort = {name: changed_facts(old[name].manifest, new[name].manifest) for name in old if name in new}
    facts: dict[str, list[str]] = {}
    for name, own in by_cohort.items():
        for heading, lines in own.items():
            said = facts.setdefault(heading, [])
            for line in lines:
                is_everywhere = all(line in other[heading] for other in by_cohort.values())
                text = line if is_everywhere else f"{name}: {line}"
                if text not in said:
                    said.append(text)
    if old.keys() != new.keys():
        facts["Data"].insert(0, f"cohorts: {listed(old, 30)} -> {listed(new, 30)}")
    return facts


def _from_dvc(revision: str, folder: Path, destination: Path) -> Path:
    from dvc.api import DVCFileSystem
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.CRITICAL)
    try:
        root = Path(Repo.find_root(str(folder))).resolve()
        files = DVCFileSystem(str(root), rev=revision)
        files.get(f"/{folder.resolve().relative_to(root).as_posix()}", str(destination), recursive=True)
    except Exception as error:
        raise InputError(
            f"{revision} is no folder or file, nor a git revision at which DVC has {folder} ({error}). "
            "Commit dvc.lock after `dvc repro`; in another clone, the results also need `dvc push`."
        ) from None
    return destination
