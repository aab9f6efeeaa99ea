"""Telling cohorts apart: the `cohorts` of a study file, and the name of a study of one table."""

import re
from pathlib import Path
from typing import Any

# Names made of these words say what a file or folder holds, and not whose it is.
_GENERIC_WORDS = frozenset({
    "clin", "clinical", "cohort", "cohorts", "data", "dataset", "input", "metadata", "outcome", "outcomes", "patient",
    "patients", "pheno", "phenotype", "processed", "raw", "sample", "samples", "survival", "table", "train",
})  # fmt: skip
_FOR_ONE_COHORT = ("simulation", "fold_file", "pseudo_values")


def table_name(path: Path) -> str:
    """`lgg.csv` is `lgg`, and `lgg/clinical.csv` is `lgg-clinical`."""
    stem = path.name.partition(".")[0]
    if not _is_generic(stem):
        return stem
    here = Path.cwd()
    for folder in (here / path).parents:
        if here.is_relative_to(folder.resolve()):
            break
        if not _is_generic(folder.name):
            return f"{folder.name}-{stem}"
    return stem


def with_shared_data(values: Any) -> Any:
    """A study's settings, in which each of the `cohorts` has taken the keys of `data` that it does not set itself."""
    cohorts = values.get("cohorts") if isinstance(values, dict) else None
    if not cohorts or not isinstance(cohorts, dict):
        return values
    shared = dict(values.get("data") or {})
    if shared.get("table"):
        raise ValueError("give either `data.table` or `cohorts`. Move the table into `cohorts`.")
    for key in _FOR_ONE_COHORT:
        if values.get(key):
            raise ValueError(f"`{key}` is for one cohort, so it cannot go with `cohorts`. Leave it out.")
    if len({str(name).casefold() for name in cohorts}) < len(cohorts):
        raise ValueError("two cohorts have the same name, but for its case. Rename one.")
    merged = {}
    for name, own in cohorts.items():
        if not isinstance(own, dict) or not own.get("table"):
            raise ValueError(f"cohort {name!r} has no table. Write it as {name}: {{table: FILE}}.")
        merged[str(name)] = shared | own
    return values | {"data": {}, "cohorts": merged}


def _is_generic(name: str) -> bool:
    return set(re.findall(r"[^\W_]+", name.lower())) <= _GENERIC_WORDS
