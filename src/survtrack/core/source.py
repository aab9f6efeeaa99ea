"""Hashes of survtrack's own source, so that nothing computed by other code passes for this code's."""

import functools
import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
_OWN_IMPORT = re.compile(rb"^from (survtrack[\w.]*) import", re.MULTILINE)


def source_hash(files: Iterable[Path]) -> str:
    """The same on every machine, whatever line ends its checkout has."""
    digest = hashlib.sha256()
    for path in sorted(files, key=Path.as_posix):
        digest.update(path.name.encode() + _source(path))
    return digest.hexdigest()[:16]


def with_imports(path: Path) -> set[Path]:
    """`path`, and every module of survtrack that it imports from, directly or through others."""
    found = set()
    waiting = [path]
    while waiting:
        current = waiting.pop()
        if current not in found:
            found.add(current)
            waiting += _imported_by(current)
    return found


@functools.cache
def _source(path: Path) -> bytes:
    return path.read_bytes().replace(b"\r\n", b"\n")


@functools.cache
def _imported_by(path: Path) -> list[Path]:
    modules = [name.decode().split(".")[1:] for name in _OWN_IMPORT.findall(_source(path))]
    files = [PACKAGE.joinpath(*parts).with_suffix(".py") for parts in modules]
    return [file for file in files if file.is_file()]
