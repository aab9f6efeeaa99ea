"""The one way in which a function is compiled with numba."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from survtrack.core.machine_cache import cache_folder
from survtrack.core.source import source_hash, with_imports


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A decorator like `numba.njit(**options)`, whose machine code is cached wherever that is possible.

    numba checks only a kernel's own file, though callees and constants from other files are compiled into it.
    So each state of the file and its imports gets a cache folder of its own.
    """

    # No kernel is passed to another as a C function, and each wrapper takes time to compile.
    options["no_cfunc_wrapper"] = True

    def decorate(function: Callable[..., Any]) -> Any:
        folder = machine_code_folder(inspect.getfile(function))
        if folder is None:
            return numba.njit(**options)(function)
        users_folder = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(folder)
        try:
            return numba.njit(cache=True, **options)(function)
        finally:
            numba.config.CACHE_DIR = users_folder

    return decorate


@functools.cache
def machine_code_folder(file: str) -> Path | None:
    """Where the kernels of a source file are cached, as it and its imports now stand."""
    root = cache_folder("kernels")
    return root and root / source_hash(with_imports(Path(file)))
