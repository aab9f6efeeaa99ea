"""Boosting on an accelerated failure time model."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import PositiveFloat
from scipy import special

from survtrack.core.arrays import Floats
from survtrack.core.space import Dimension, Range
from survtrack.core.stored import Stored
from survtrack.core.training import TrainingSet
from survtrack.models.boosting.trees import BoostedTrees
from survtrack.stats.npmle import marginal_curve

if TYPE_CHECKING:
    from xgboost import Booster, DMatrix

_QUANTILE_FUNCTIONS = {"normal": special.ndtri, "logistic": special.logit, "extreme": lambda p: np.log(-np.log1p(-p))}
_LEAST_SCALE = 0.02
_MOST_SCALE = 3.0
_MOST_SCALES_AWAY = 6.0
_TAIL = 0.01


class BoostedAFT(BoostedTrees):
    """XGBoost on log time, by the likelihood of each subject's interval.

    The errors' scale is `relative_scale` times that of the model without covariates.
    """

    search_space: ClassVar[Mapping[str, Dimension]] = {**BoostedTrees.search_space, "relative_scale": Range(0.6, 1.2)}
    takes_entry: ClassVar[bool] = False
    margin_sign: ClassVar[int] = -1

    distribution: Literal["normal", "logistic", "extreme"] = "normal"
    relative_scale: PositiveFloat = 0.9

    stored = Stored("earliest_", "scale_", "location_")

    def _fit(self, data: TrainingSet) -> None:
        """Location and scale come from the line through the marginal curve's probability plot."""
        y = data.outcome
        bounds = np.concatenate((y.left, y.right[y.event]))
        self.earliest_ = float(bounds[bounds > 0].min(initial=y.follow_up or 1.0)) / 2
        curve = marginal_curve(y, data.weights)
        seen = np.isfinite(curve.right) & (curve.mass > 1e-9)
        # A far outlier or two would set the scale, and the rest would seem to have no spread to explain.
        place = np.cumsum(curve.mass * seen) - curve.mass / 2
        seen &= np.abs(place / curve.mass[seen].sum() - 0.5) < 0.5 - _TAIL
        mass = curve.mass[seen]
        log_time = np.log(np.maximum((curve.left + curve.right)[seen] / 2, self.earliest_))
        error = _QUANTILE_FUNCTIONS[self.distribution](1 - curve.after[seen] - mass / 2)
        slope = np.polyfit(error, log_time, 1, w=np.sqrt(mass))[0] if len(mass) > 1 else 1.0
        self.scale_ = float(np.clip(slope, _LEAST_SCALE, _MOST_SCALE))
        self.location_ = float(np.average(log_time - self.scale_ * error, weights=mass))
        super()._fit(data)

    def _objective(self) -> dict[str, Any]:
        shape = {"aft_loss_distribution": self.distribution, "aft_loss_distribution_scale": self.relative_scale}
        return {"objective": "survival:aft", "base_score": 1.0, **shape}

    def _labels(self, data: TrainingSet) -> dict[str, Floats]:
        """Log times are standardised, so that no setting depends on their unit or spread.

        An event at time 0 counts as one before half the least positive time.
        """
        y = data.outcome
        bounds = np.array([y.left, np.maximum(y.right, self.earliest_)])
        ratios = bounds / np.exp(self.location_)
        # XGBoost holds labels in single precision, where a far outlier would become 0 or infinity.
        limit = np.exp(_MOST_SCALES_AWAY * self.scale_)
        lower, upper = np.where((ratios > 0) & (ratios < np.inf), ratios.clip(1 / limit, limit), ratios) ** (
            1 / self.scale_
        )
        return {"label_lower_bound": lower, "label_upper_bound": upper, "weight": data.weights / data.weights.mean()}

    def _updater(self, booster: Booster, matrix: DMatrix, data: TrainingSet) -> Callable[[int], None]:
        return lambda number: booster.update(matrix, number)

    def _loss(self, booster: Booster, matrix: DMatrix, data: TrainingSet) -> float:
        return float(booster.eval(matrix).rpartition(":")[2])
