"""Data frames among a study's settings."""

from collections.abc import Mapping
from typing import Any

from survtrack.files.in_memory import is_frame


def without_frames(value: Any, frames: dict[str, Any]) -> Any:
    """`value` with a name in place of each data frame, which goes into `frames` under that name."""
    if isinstance(value, Mapping):
        return {key: without_frames(inner, frames) for key, inner in value.items()}
    if not is_frame(value):
        return value
    name = f"<data frame {len(frames) + 1}>"
    frames[name] = value
    return name
