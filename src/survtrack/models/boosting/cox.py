"""Boosting on the Cox partial likelihood."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from survtrack.core.training import TrainingSet
from survtrack.models.boosting.trees import BoostedTrees, margin_of
from survtrack.models.cox.breslow import RiskSets, evaluate

if TYPE_CHECKING:
    from xgboost import Booster, DMatrix


class BoostedCox(BoostedTrees):
    """XGBoost on the Cox partial likelihood, with Breslow's ties."""

    takes_intervals: ClassVar[bool] = False
    margin_sign: ClassVar[int] = 1

    def _objective(self) -> dict[str, Any]:
        return {"base_score": 0.0}

    def _updater(self, booster: Booster, matrix: DMatrix, data: TrainingSet) -> Callable[[int], None]:
        """XGBoost's own Cox objective knows no entry times, and leaves weights out of its risk sets."""
        sets = RiskSets.of(data.outcome, data.weights)
        n = len(data)

        def add_tree(number: int) -> None:
            # XGBoost predicts nothing until it has a tree.
            margin = margin_of(booster, matrix) if number else np.zeros(n)
            gradient = evaluate(sets, margin)[1]
            booster.boost(matrix, number, grad=-n * gradient, hess=n * np.maximum(sets.events - gradient, 0))

        return add_tree

    def _loss(self, booster: Booster, matrix: DMatrix, data: TrainingSet) -> float:
        return -evaluate(RiskSets.of(data.outcome, data.weights), margin_of(booster, matrix))[0]
