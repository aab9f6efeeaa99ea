"""A `StudyConfig` from a YAML file, a shipped study or a table, with overrides on top."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from survtrack.cohort.config import FILE_KEYS
from survtrack.core.errors import InputError, suggestion
from survtrack.core.source import PACKAGE
from survtrack.core.trust import require_trust
from survtrack.core.user_code import look_in
from survtrack.files import limits
from survtrack.files.bundled import BUNDLED
from survtrack.study.design.cohorts import table_name
from survtrack.study.design.config import StudyConfig
from survtrack.study.design.documents import parse_yaml, read_yaml
from survtrack.study.design.own_models import import_paths, with_models_named

_PATH_KEYS = {"fold_file", "pseudo_values", "data.shared_with", *(f"data.{key}" for key in FILE_KEYS)}
_OPTION_KEY = re.compile(r"((settings|models)\.[^.]+\.params|analyses)\.")


def shipped_studies() -> dict[str, Path]:
    # A wheel carries conf/ inside the package; a checkout has it at its root.
    folders = (PACKAGE / "conf" / "studies", PACKAGE.parents[1] / "conf" / "studies")
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.yaml"))}


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """`key=value` texts as a mapping. Each value is read as YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"{assignment!r} is neither an option nor an override of the form key=value.")
        if key in overrides:
            raise InputError(f"{key} is given twice, and takes one value. Keep one.")
        overrides[key] = parse_yaml(value, assignment)
    return overrides


def load_config(study: str | Path | Mapping[str, Any], overrides: Mapping[str, Any] | None = None) -> StudyConfig:
    """Keys of `overrides` may be dotted, as in `data.table`."""
    values: dict[str, Any] = {}
    for key, value in [*_read_study(study).items(), *(overrides or {}).items()]:
        limits.check(str(key).count("."), "levels of nesting", f"The key {str(key)[:40]}", "Check it.")
        _assign(values, str(key).split("."), value)
    return StudyConfig.parsed(with_models_named(values), "The study" if isinstance(study, Mapping) else str(study))


def _read_study(study: str | Path | Mapping[str, Any]) -> Mapping[str, Any]:
    if isinstance(study, Mapping):
        return study
    path = Path(study)
    shipped = shipped_studies()
    if not path.is_file() and str(study) in shipped:
        path = shipped[str(study)]
    if not path.is_file() and str(study) not in BUNDLED:
        raise InputError(f"{study} is no file and no shipped study. {suggestion(str(study), [*shipped, *BUNDLED])}")
    if path.suffix.lower() not in (".yaml", ".yml"):
        return {"name": table_name(path), "data": {"table": str(study)}}
    values = read_yaml(path)
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold `key: value` lines.")
    # A results folder's study.yaml keeps the config under a key of its own.
    is_record = {"format", "config"} <= values.keys()
    values = values["config"] if is_record else values
    if paths := list(import_paths(values)):
        if is_record:
            # Results get passed around, and nobody takes them for a program.
            require_trust(paths, path)
        else:
            look_in(path.parent)
    return {"name": path.stem} | relative_to(path.parent, values)


def relative_to(folder: Path, value: Any, key: str = "") -> Any:
    """Paths in a file are relative to it. An option of a model or analysis is a path if such a file is there."""
    if isinstance(value, dict):
        return {name: relative_to(folder, inner, f"{key}.{name}".lstrip(".")) for name, inner in value.items()}
    if isinstance(value, list):
        return [relative_to(folder, item, key) for item in value]
    if not isinstance(value, str):
        return value
    key = re.sub(r"^cohorts\.[^.]+\.", "data.", key)
    # A block's name may follow, as in data.omics.rna.
    option = ".".join(key.split(".")[:2])
    if option == "data.shared_with" and "," in value:
        return relative_to(folder, [item.strip() for item in value.split(",")], key)
    # Unlike Path.is_file, this takes text too long to be a name.
    is_there = _OPTION_KEY.match(key) and os.path.isfile(folder / value)  # noqa: PTH113
    return str(folder / value) if is_there or (option in _PATH_KEYS and value not in BUNDLED) else value


def _assign(values: dict[str, Any], path: list[str], value: Any) -> None:
    """Mappings are merged into what is there; anything else replaces it."""
    key, *rest = path
    if not rest and not isinstance(value, Mapping):
        values[key] = str(value) if isinstance(value, Path) else value
        return
    if not isinstance(values.get(key), dict):
        values[key] = {}
    for inner_path, inner in [(rest, value)] if rest else [([name], item) for name, item in value.items()]:
        _assign(values[key], inner_path, inner)
