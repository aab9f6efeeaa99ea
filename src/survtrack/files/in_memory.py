"""Data frames that are read in place of files, by the same rules."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import narwhals
import pandas as pd

_frames: ContextVar[dict[str, pd.DataFrame] | None] = ContextVar("frames", default=None)


def is_frame(value: Any) -> bool:
    return narwhals.dependencies.is_into_dataframe(value)


@contextmanager
def offering(frames: dict[str, Any]) -> Iterator[None]:
    """Within the block, each frame stands for a file of its name. Nothing is written."""
    in_pandas = {name: narwhals.from_native(frame, eager_only=True) for name, frame in frames.items()}
    token = _frames.set({name: frame.to_pandas() for name, frame in in_pandas.items()})
    try:
        yield
    finally:
        _frames.reset(token)


def offered(source: str) -> pd.DataFrame | None:
    frame = (_frames.get() or {}).get(Path(source).name)
    return None if frame is None else frame.copy(deep=False)
