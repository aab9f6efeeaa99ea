"""Screening by one Cox model a feature."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, PositiveInt

from survtrack.core.arrays import Flags, Floats
from survtrack.core.training import TrainingSet
from survtrack.models.cox.univariate import univariate_cox
from survtrack.selection.base import Selector


class UnivariateCox(Selector):
    """Keeps features whose own Cox model has a Wald p-value below a threshold.

    The p-values are not adjusted for their number. With `top`, no more than that many are kept.
    """

    takes_intervals: ClassVar[bool] = False
    screens_each_block: ClassVar[bool] = True

    p_value: Annotated[float, Field(gt=0, le=1)] = 0.05
    top: PositiveInt | None = None

    def _choose(self, data: TrainingSet, candidates: Flags) -> Flags:
        def p_values() -> Floats:
            # Weights of mean 1 keep the p-values those of the rows that there are.
            return univariate_cox(data.features.values, data.outcome, data.weights / data.weights.mean()).p_value

        found = self._remembered(data, {"p_value", "top"}, p_values)[candidates]
        keep = found < self.p_value
        keep[np.argsort(found, kind="stable")[self.top or len(found) :]] = False
        return keep
