"""The dimensions of a hyperparameter search."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Range:
    """Numbers for a search to try; whole numbers if both ends are.

    Args:
        low: The least.
        high: The greatest.
        log: Whether to draw them evenly on a log scale.

    Example:
        >>> search_space = {"rate": st.Range(0.001, 0.1, log=True), "depth": [2, 3]}
    """

    low: int | float
    high: int | float
    log: bool = False


# A list is a choice among its items.
Dimension = list[Any] | Range
