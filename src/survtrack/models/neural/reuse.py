"""A search fits many networks to the same rows. What depends on the rows alone is built once."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from survtrack.core.cache import fingerprint

T = TypeVar("T")

_MOST_ITEMS = 32
# Past this size, building costs nothing beside training, and keeping costs memory.
_MOST_CELLS = 200_000

_recent: OrderedDict[str, Any] = OrderedDict()


def reused(build: Callable[[], T], *depends_on: object) -> T:
    """`build()`, or the same object as last time, which nobody may therefore change."""
    if sum(part.size for part in depends_on if isinstance(part, np.ndarray)) > _MOST_CELLS:
        return build()
    key = fingerprint(*depends_on)
    _recent[key] = value = _recent.pop(key) if key in _recent else build()
    if len(_recent) > _MOST_ITEMS:
        _recent.popitem(last=False)
    return value
