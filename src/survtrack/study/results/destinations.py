"""Whether a command may write the file that the user named."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from survtrack.core.errors import InputError
from survtrack.core.output.ownership import check_destination
from survtrack.metrics.scorer import METRICS
from survtrack.study.results.manifest import MANIFEST
from survtrack.study.results.reading import OWN_FILES

_RECORDS = (MANIFEST, "grid.yaml", "validation.yaml")
_OWN_FOLDERS = ("model", "models", "paper", "pseudo_values", "tables", "tasks")
# What marks a file of folds as one that was written here, and not made by the user.
FOLDS_MARK = "survtrack folds"
_HEAD_BYTES = 2**16


def check_out(path: Path, is_ours: Callable[[Path], bool], *settings: Any) -> None:
    """`settings` are paths, or plain settings within which any text may be the path of an input."""
    resolved = path.resolve()
    for folder in resolved.parents[:3]:
        inner = resolved.relative_to(folder)
        if inner.parts[0] in (*OWN_FILES, *_OWN_FOLDERS) and any((folder / name).is_file() for name in _RECORDS):
            raise InputError(f"Writing {path} would overwrite the study's own {inner}. Give another file.")
    check_destination(path, is_ours, _texts_within(settings))


def is_page(path: Path) -> bool:
    return " · survtrack</title>".encode() in _head(path)


def is_predictions(path: Path) -> bool:
    return bool(re.match(rb"id,risk(,(survival_|p_)[^,\n]*)+(,imputed,problem)?\n", _head(path)))


def is_folds(path: Path) -> bool:
    return path.suffix == ".parquet" and FOLDS_MARK.encode() in path.read_bytes()


def is_gene_network(path: Path) -> bool:
    return all(part in _head(path) for part in (b"<graphml", b'attr.name="p_value"', b'attr.name="degree"'))


def is_metrics(path: Path) -> bool:
    try:
        return all(scores.keys() <= METRICS.keys() for scores in json.loads(path.read_bytes()).values())
    except (ValueError, AttributeError):
        return False


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _texts_within(value: Any) -> Iterator[str | Path]:
    if isinstance(value, str | Path):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_within(item)
