"""Logistic regression, gradient boosting and nearest neighbours on the survival classes."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.special import softmax

from survtrack.core.arrays import Floats, Integers
from survtrack.core.space import Dimension, Range
from survtrack.core.stored import Stored
from survtrack.core.training import TrainingSet
from survtrack.models.boosting.loading import load_booster
from survtrack.models.classes.weighted import WeightedClassifier

# XGBoost's default of 256 makes a wide table eight times slower.
_BINS = 32


class LogisticClassifier(WeightedClassifier):
    """Multinomial logistic regression on the survival classes."""

    search_space: ClassVar[Mapping[str, Dimension]] = {"C": [0.001, 0.01, 0.1, 1.0, 10.0]}

    C: PositiveFloat = 1.0

    stored = Stored("intercept_", coef="scaled_coef_")

    def holds_training_rows(self) -> bool:
        return False

    def _fit_known(self, data: TrainingSet, labels: Integers) -> None:
        from sklearn.linear_model import LogisticRegression

        fit = LogisticRegression(C=self.C, max_iter=2000).fit(data.features.bounded(), labels, data.weights)
        # With two classes, the first one's logit is 0 and is left out.
        absent = len(self.seen_) - len(fit.coef_)
        self.scaled_coef_ = np.pad(fit.coef_, ((absent, 0), (0, 0)))
        self.intercept_ = np.pad(fit.intercept_, (absent, 0))

    def _votes(self, x: Floats) -> Floats:
        return softmax(x @ self.scaled_coef_.T + self.intercept_, axis=1)


class BoostingClassifier(WeightedClassifier):
    """Gradient-boosted trees on the survival classes."""

    search_space: ClassVar[Mapping[str, Dimension]] = {
        "n_estimators": Range(30, 300, log=True),
        "max_depth": Range(1, 5),
        "min_child_weight": Range(1.0, 30.0, log=True),
    }

    n_estimators: PositiveInt = 100
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.05
    max_depth: PositiveInt = 3
    min_child_weight: PositiveFloat = 3.0

    stored = Stored("booster_")

    def holds_training_rows(self) -> bool:
        return False

    def _fit_known(self, data: TrainingSet, labels: Integers) -> None:
        import xgboost

        settings = {name: getattr(self, name) for name in ("learning_rate", "max_depth", "min_child_weight")}
        settings |= {"objective": "multi:softprob", "num_class": len(self.seen_), "max_bin": _BINS, "nthread": 1}
        rows = xgboost.DMatrix(data.features.bounded(), labels, weight=data.weights, nthread=1)
        self.booster_ = np.frombuffer(xgboost.train(settings, rows, self.n_estimators).save_raw(), np.uint8)

    def _votes(self, x: Floats) -> Floats:
        return load_booster(self.booster_).inplace_predict(x)


class NeighboursClassifier(WeightedClassifier):
    """The survival classes of the k nearest subjects.

    The whole cohort gets one more vote, so that no class is called impossible. The model holds the training rows.
    """

    search_space: ClassVar[Mapping[str, Dimension]] = {"n_neighbors": [5, 10, 25, 50, 100, 200]}

    n_neighbors: PositiveInt = 25

    stored = Stored("points_", "votes_")

    def _fit_known(self, data: TrainingSet, labels: Integers) -> None:
        # Ties in distance go by position, and a table may be sorted by outcome.
        order = np.random.default_rng(self.random_state).permutation(len(data))
        self.points_ = data.features.bounded()[order]
        self.votes_ = (np.eye(len(self.seen_))[labels] * data.weights[:, None])[order]

    def _votes(self, x: Floats) -> Floats:
        from sklearn.neighbors import NearestNeighbors

        # The lift, a hair's breadth that grows with position, settles ties the same way in any batch.
        lift = 1e-3 * np.sqrt(np.arange(len(self.points_)) / len(self.points_))
        index = NearestNeighbors(n_neighbors=min(self.n_neighbors, len(lift)), algorithm="brute")
        nearest = index.fit(np.column_stack((self.points_, lift))).kneighbors(np.pad(x, ((0, 0), (0, 1))))[1]
        return self.votes_[nearest].sum(axis=1) + self.votes_.mean(axis=0)
