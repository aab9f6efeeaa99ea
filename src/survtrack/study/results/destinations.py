"""Whether a command may write the file that the user named."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from survtrack.core.errors import InputError
from survtrack.core.output.ownership import check_destination
from survtrack.core.output.writing import has_parquet_mark
from survtrack.metrics.likelihood import FLOORED_ROWS
from survtrack.metrics.scorer import METRICS
from survtrack.study.results.origin import RECORDS
from survtrack.study.results.reading import OWN_FILES

_OWN_FOLDERS = ("model", "models", "paper", "pseudo_values", "tables", "tasks")
# What marks a file of folds as one that was written here, and not made by the user.
FOLDS_MARK = "survtrack folds"
_HEAD_BYTES = 2**16
_PREDICTIONS_HEADER = re.compile(
    rb"id,risk(,survival_[\d.e+-]+)+(,incidence_[^,\n]+)*(,p_[^,\n]+)*"
    rb"(,\w+_(low|high)_[^,\n]+)*(,median)?,imputed,problem\n"
)
_GRAPHML_START = b"<?xml version='1.0' encoding='utf-8'?>\n<graphml"
_NODE_ATTRIBUTES = {b"name", b"p_value", b"degree"}


def check_out(path: Path, is_ours: Callable[[Path], bool], *settings: Any) -> None:
    """`settings` are paths, or plain settings within which any text may be the path of an input."""
    resolved = path.resolve()
    for folder in resolved.parents[:3]:
        inner = resolved.relative_to(folder)
        if inner.parts[0] in (*OWN_FILES, *_OWN_FOLDERS) and any((folder / name).is_file() for name in RECORDS):
            raise InputError(f"Writing {path} would overwrite the study's own {inner}. Give another file.")
    check_destination(path, is_ours, _texts_within(settings))


def signed_page(html: str, command: str) -> str:
    """Its last line names the command, and has the hash of the rest, so that an edited page is the user's."""
    body = html + "\n"
    return body + _signature(body.encode(), command)


def is_page_of(command: str) -> Callable[[Path], bool]:
    def is_ours(path: Path) -> bool:
        content = path.read_bytes()
        length = len(_signature(b"", command))
        return content[-length:] == _signature(content[:-length], command).encode()

    return is_ours


def is_predictions(path: Path) -> bool:
    return bool(_PREDICTIONS_HEADER.match(_head(path)))


def is_folds(path: Path) -> bool:
    return has_parquet_mark(path, FOLDS_MARK)


def is_gene_network(path: Path) -> bool:
    head = _head(path)
    attributes = set(re.findall(rb'attr\.name="([^"]*)"', head))
    # A network without links has no correlations.
    return head.startswith(_GRAPHML_START) and attributes - {b"r"} == _NODE_ATTRIBUTES


def metrics_text(means: dict[str, dict[str, float]]) -> str:
    return json.dumps(means, indent=2, sort_keys=True) + "\n"


def is_metrics(path: Path) -> bool:
    """DVC would take a mark for a metric. So this goes by the exact layout, and by `km`, which every study has."""
    try:
        text = path.read_text("utf-8")
        means = json.loads(text)
        names = {name for scores in means.values() for name in scores}
    except ValueError, AttributeError, TypeError:
        return False
    return "km" in means and names <= {*METRICS, FLOORED_ROWS.name} and text == metrics_text(means)


def _signature(body: bytes, command: str) -> str:
    return f"<!-- survtrack {command} {hashlib.sha256(body).hexdigest()} -->\n"


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _texts_within(value: Any) -> Iterator[str | Path]:
    if isinstance(value, str | Path):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_within(item)
