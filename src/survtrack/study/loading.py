"""A `StudyConfig` from a YAML file, a shipped study or a table, with overrides on top."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from survtrack.core.errors import InputError, suggestion
from survtrack.data.bundled import BUNDLED
from survtrack.study.config import StudyConfig

_PATH_KEYS = (("data", "table"), ("data", "omics"), ("fold_file",), ("pseudo_values",))


def shipped_studies() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    # A wheel carries conf/ inside the package; a checkout has it at its root.
    folders = (package / "conf" / "studies", package.parents[1] / "conf" / "studies")
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.yaml"))}


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """`key=value` texts as a mapping. Each value is read as YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"{assignment!r} is neither an option nor an override of the form key=value.")
        overrides[key] = _parse_yaml(value, assignment)
    return overrides


def load_config(study: str | Path | Mapping[str, Any], overrides: Mapping[str, Any] | None = None) -> StudyConfig:
    """Keys of `overrides` may be dotted, as in `data.table`."""
    values: dict[str, Any] = {}
    for key, value in [*_read_study(study).items(), *(overrides or {}).items()]:
        _assign(values, str(key).split("."), value)
    return StudyConfig.parsed(values, "The study" if isinstance(study, Mapping) else str(study))


def _read_study(study: str | Path | Mapping[str, Any]) -> Mapping[str, Any]:
    if isinstance(study, Mapping):
        return study
    path, shipped = Path(study), shipped_studies()
    if not path.is_file() and str(study) in shipped:
        path = shipped[str(study)]
    if not path.is_file() and str(study) not in BUNDLED:
        raise InputError(f"{study} is no file and no shipped study. {suggestion(str(study), [*shipped, *BUNDLED])}")
    if path.suffix.lower() not in (".yaml", ".yml"):
        return {"name": path.name.partition(".")[0], "data": {"table": str(study)}}
    values = _parse_yaml(path.read_bytes(), str(path))
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold `key: value` lines.")
    # A results folder's study.yaml keeps the config under a key of its own.
    values = values["config"] if {"format", "config"} <= values.keys() else values
    for *blocks, key in _PATH_KEYS:
        holder = values.get(blocks[0]) if blocks else values
        if isinstance(holder, dict) and isinstance(holder.get(key), str) and holder[key] not in BUNDLED:
            holder[key] = str(path.parent / holder[key])
    return {"name": path.stem} | values


def _parse_yaml(text: str | bytes, source: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"{source} is not valid YAML: {error}") from None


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
