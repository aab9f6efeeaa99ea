"""The ranking SVM of scikit-survival's FastSurvivalSVM, with weights and intervals."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy.optimize import minimize

from survtrack.core.arrays import Floats
from survtrack.core.space import Dimension
from survtrack.core.stored import Stored
from survtrack.core.training import Features, TrainingSet
from survtrack.models.early_stopping import StagedScorer, Stages
from survtrack.models.svm.basis import KernelScore
from survtrack.models.svm.pairs import RankingLoss

# As multiples of the inputs' total variance.
_PENALTIES = 4 * 0.4 ** np.arange(12)
_PATH_TOLERANCE = 1e-3
_FINAL_TOLERANCE = 1e-7


class SurvivalSVM(StagedScorer):
    """A support vector machine that ranks subjects, with a linear or a Gaussian kernel.

    It minimises |w|^2 / 2 + alpha / 2 times the sum of squared hinge losses over comparable pairs. Without an
    `alpha`, each stage weakens the penalty, until held-out rows stop gaining.
    """

    search_space: ClassVar[Mapping[str, Dimension]] = {"kernel": ["linear", "rbf"], "gamma": [0.1, 0.3, 1.0]}
    search_shortcuts: ClassVar[Mapping[str, Any]] = {"cv_folds": 3}
    takes_entry: ClassVar[bool] = False

    alpha: PositiveFloat | None = None
    kernel: Literal["linear", "rbf"] = "linear"
    gamma: PositiveFloat = 0.3
    patience: PositiveInt = 2

    stored = Stored("score_")

    def holds_training_rows(self) -> bool:
        return self.kernel == "rbf"

    def _stages(self, training: TrainingSet, held_out: TrainingSet) -> Stages:
        score, coordinates, axes = self._basis(training)
        unseen = score.inputs(held_out.features.bounded()) @ axes
        loss = RankingLoss(held_out.outcome, held_out.weights)
        for solution in self._path(coordinates, training):
            risk = unseen @ solution
            yield loss(risk)[0], risk.copy

    def _fit_stages(self, data: TrainingSet, count: int) -> None:
        self.score_, coordinates, axes = self._basis(data)
        self.score_.coef = axes @ next(itertools.islice(self._path(coordinates, data), count - 1, None))

    def _risk(self, features: Features) -> Floats:
        return self.score_(features.bounded())

    def _basis(self, data: TrainingSet) -> tuple[KernelScore, Floats, Floats]:
        values = data.features.bounded()
        gamma = self.gamma if self.kernel == "rbf" else None
        score = KernelScore(values, gamma, np.random.default_rng(self.random_state))
        return score, *score.principal_axes(values)

    def _path(self, coordinates: Floats, data: TrainingSet) -> Iterator[Floats]:
        loss = RankingLoss(data.outcome, data.weights)
        variances = coordinates.var(axis=0)
        penalties = _PENALTIES * variances.sum() if self.alpha is None else [1 / (self.alpha * loss.total)]
        solution = np.zeros(len(variances))
        tolerance = _FINAL_TOLERANCE if self.alpha else _PATH_TOLERANCE
        for penalty in penalties:
            if len(solution):
                solution = _solve(loss, coordinates, variances, penalty, solution, tolerance)
            yield solution


def _solve(
    loss: RankingLoss, coordinates: Floats, variances: Floats, penalty: float, start: Floats, tolerance: float
) -> Floats:
    """Uncorrelated coordinates make the Hessian nearly diagonal, so after this scaling a few steps suffice."""
    scale = (2 * variances + penalty) ** -0.5

    def objective(scaled: Floats) -> tuple[float, Floats]:
        w = scaled * scale
        value, gradient = loss(coordinates @ w)
        return value + penalty * float(w @ w) / 2, (gradient @ coordinates + penalty * w) * scale

    options = {"gtol": tolerance, "ftol": 0.0}
    return minimize(objective, start / scale, jac=True, method="L-BFGS-B", options=options).x * scale
