"""What the XGBoost models share: growth, early stopping and storage."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt

from survtrack.core.arrays import Floats
from survtrack.core.space import Dimension, Range
from survtrack.core.stored import Stored
from survtrack.core.training import Features, TrainingSet
from survtrack.models.boosting.loading import load_booster
from survtrack.models.early_stopping import StagedScorer, Stages
from survtrack.models.forest.tree_shap import tree_explainer_values
from survtrack.models.forms import Attribution

if TYPE_CHECKING:
    from xgboost import Booster, DMatrix

Share = Annotated[float, Field(gt=0, le=1)]

TREES_A_STAGE = 5
_PASSED_ON = (
    "learning_rate",
    "max_depth",
    "min_child_weight",
    "subsample",
    "colsample_bynode",
    "reg_lambda",
    "max_bin",
)


class BoostedTrees(StagedScorer):
    """Grows five trees a stage, up to `n_estimators`. Other parameters are XGBoost's."""

    search_space: ClassVar[Mapping[str, Dimension]] = {
        "max_depth": Range(1, 5),
        "min_child_weight": Range(1.0, 30.0, log=True),
        "colsample_bynode": Range(0.1, 1.0),
        "reg_lambda": Range(1.0, 100.0, log=True),
    }
    search_shortcuts: ClassVar[Mapping[str, Any]] = {"cv_folds": 3, "patience": 2}
    # The risk is this times the booster's margin.
    margin_sign: ClassVar[int]

    n_estimators: PositiveInt = 1000
    learning_rate: Share = 0.08
    max_depth: PositiveInt = 2
    min_child_weight: NonNegativeFloat = 3.0
    subsample: Share = 0.7
    colsample_bynode: Share = 0.5
    reg_lambda: NonNegativeFloat = 5.0
    max_bin: Annotated[int, Field(ge=2)] = 32

    stored = Stored("n_trees_", "trees_")

    def _objective(self) -> dict[str, Any]:
        raise NotImplementedError

    def _labels(self, data: TrainingSet) -> dict[str, Floats]:
        return {}

    def _updater(self, booster: Booster, matrix: DMatrix, data: TrainingSet) -> Callable[[int], None]:
        """A function that adds the tree of a given number."""
        raise NotImplementedError

    def _loss(self, booster: Booster, matrix: DMatrix, data: TrainingSet) -> float:
        raise NotImplementedError

    def booster(self) -> Booster:
        """The fitted trees, on the prepared columns."""
        if not hasattr(self, "_booster"):
            self._booster = load_booster(self.trees_)
        return self._booster

    def exact_shap(self, features: Features, background: Floats, times: Floats | None) -> Attribution | None:
        if times is not None:
            return None
        margins, _ = tree_explainer_values(self.booster(), features.values, background)
        base = self._risk(replace(features, values=background)).mean(keepdims=True)
        return Attribution(self.margin_sign * margins, base)

    def _stages(self, training: TrainingSet, held_out: TrainingSet) -> Stages:
        matrix = self._matrix(held_out)
        booster, add_tree = self._start(training, matrix)

        def risk_after(trees: int) -> Floats:
            return self.margin_sign * margin_of(booster, matrix, trees)

        for tree in range(self.n_estimators):
            add_tree(tree)
            if (tree + 1) % TREES_A_STAGE == 0 or tree + 1 == self.n_estimators:
                yield self._loss(booster, matrix, held_out), partial(risk_after, tree + 1)

    def _fit_stages(self, data: TrainingSet, count: int) -> None:
        booster, add_tree = self._start(data)
        self.n_trees_ = min(count * TREES_A_STAGE, self.n_estimators)
        for tree in range(self.n_trees_):
            add_tree(tree)
        self.trees_ = np.frombuffer(booster.save_raw("ubj"), np.uint8)
        self._booster = booster.reset()

    def _risk(self, features: Features) -> Floats:
        return self.margin_sign * self.booster().inplace_predict(features.values, predict_type="margin").astype(float)

    def _start(self, data: TrainingSet, *watched: DMatrix) -> tuple[Booster, Callable[[int], None]]:
        import xgboost

        seed = int(np.random.default_rng(self.random_state).integers(1 << 31))
        # XGBoost has one generator a thread, which folds grown in step would otherwise share.
        params = {name: value for name, value in self.get_params().items() if name in _PASSED_ON}
        params |= {"nthread": 1, "seed": seed, "seed_per_iteration": True}
        matrix = self._matrix(data)
        booster = xgboost.Booster(params | self._objective(), [matrix, *watched])
        return booster, self._updater(booster, matrix, data)

    def _matrix(self, data: TrainingSet) -> DMatrix:
        import xgboost

        return xgboost.DMatrix(data.features.values, nthread=1, **self._labels(data))


def margin_of(booster: Booster, matrix: DMatrix, trees: int = 0) -> Floats:
    """From the first `trees`, or else from all."""
    margin = booster.predict(matrix, output_margin=True, validate_features=False, iteration_range=(0, trees))
    return margin.astype(float)
