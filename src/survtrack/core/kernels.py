"""The one way in which a function is compiled with numba."""

import functools
import inspect
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs

from survtrack.core.source import PACKAGE, source_hash, with_imports


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A decorator like `numba.njit(**options)`, whose machine code is cached wherever that is possible.

    numba checks only a kernel's own file, though callees and constants from other files are compiled into it.
    So each state of the file and its imports gets a cache folder of its own.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        root = _cache_root()
        if root is None:
            return numba.njit(**options)(function)
        users_folder = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(root / _sources_of(inspect.getfile(function)))
        try:
            return numba.njit(cache=True, **options)(function)
        finally:
            numba.config.CACHE_DIR = users_folder

    return decorate


@functools.cache
def _sources_of(file: str) -> str:
    return source_hash(with_imports(Path(file)))


@functools.cache
def _cache_root() -> Path | None:
    """The first writable place. A shared temporary folder would let another user plant machine code."""
    places = [numba.config.CACHE_DIR, PACKAGE / "__pycache__", platformdirs.user_cache_path("survtrack")]
    for place in filter(None, places):
        folder = Path(place, "kernels")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    return None
