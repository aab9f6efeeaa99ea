"""A stored object before it is built: plain values that a migration can change."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass
class Record:
    """`params` are an estimator's settings. `state` is None for one that is not fitted."""

    tag: str
    version: int
    params: dict[str, Any]
    state: dict[str, Any] | None


def records_within(value: Any) -> Iterator[Record]:
    """Every record in `value`, the innermost first."""
    if isinstance(value, Record):
        yield from records_within([value.params, value.state])
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from records_within(item)
