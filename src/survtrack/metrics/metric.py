"""What a score is."""

from collections.abc import Callable
from dataclasses import dataclass

from survtrack.core.arrays import Integers
from survtrack.metrics.predictions import Part, Predictions
from survtrack.metrics.truth import Measured, Truth


@dataclass(frozen=True)
class Metric:
    """`name` is its key in every table, and `needs` the part of the predictions that it reads.

    `compute` takes the whole cohort's truth, the rows to score, and those rows' predictions. Where the score has no
    value, it raises `UndefinedScoreError`.
    """

    name: str
    label: str
    higher_is_better: bool
    needs: Part
    compute: Callable[[Truth, Integers, Predictions], Measured]
    bounds: tuple[float, float] = (0.0, 1.0)

    @property
    def sign(self) -> int:
        """What a value is multiplied by, for higher to be better."""
        return 1 if self.higher_is_better else -1
