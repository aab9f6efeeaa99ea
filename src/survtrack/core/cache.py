"""One cache for values that depend only on training rows and settings."""

import hashlib
import json
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import cachetools
import numpy as np
import pandas as pd

from survtrack.core.arrays import Array
from survtrack.core.outcome import Outcome

_MEMORY_LIMIT_BYTES = 256 * 2**20

_folder: ContextVar[Path | None] = ContextVar("cache_folder", default=None)
_memory: cachetools.LRUCache[str, Any] = cachetools.LRUCache(_MEMORY_LIMIT_BYTES, lambda kept: len(pickle.dumps(kept)))


def fingerprint(*parts: object) -> str:
    """A short hash of arrays, outcomes and JSON values that is the same on every machine."""
    digest = hashlib.sha256()
    values = [value for part in parts for value in (part.hashed_values if isinstance(part, Outcome) else [part])]
    for part in values:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).data)
        else:
            digest.update(json.dumps(part, sort_keys=True, default=str).encode())
    return digest.hexdigest()[:16]


@contextmanager
def reading_from(folder: Path | None) -> Iterator[None]:
    """Within the block, look in `folder` first. The cache never writes there."""
    token = _folder.set(folder)
    try:
        yield
    finally:
        _folder.reset(token)


def cache_file(folder: Path, key: str) -> Path:
    """Where `key` is looked for: a table of an `id` column and the values."""
    return folder / f"{key}.parquet"


def cached(key: str, compute: Callable[[], Array]) -> Array:
    """The stored value for `key`, or else `compute()`. The caller gets its own copy."""
    folder = _folder.get()
    if folder is not None and cache_file(folder, key).exists():
        return pd.read_parquet(cache_file(folder, key)).drop(columns="id").to_numpy(copy=True)
    return memoised(key, compute).copy()


def memoised[T](key: str, compute: Callable[[], T]) -> T:
    """As `cached`, for an object of any kind, in memory alone. Callers get the same one, and must not change it."""
    if key in _memory:
        return _memory[key]
    value = compute()
    with suppress(ValueError):  # It is larger than the whole cache.
        _memory[key] = value
    return value
