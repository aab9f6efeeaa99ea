"""The dimensions of a hyperparameter search."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Range:
    """Numbers from `low` to `high`; whole numbers if both ends are."""

    low: int | float
    high: int | float
    log: bool = False


# A list is a choice among its items.
Dimension = list[Any] | Range
