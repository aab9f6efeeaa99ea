import numpy as np
import pytest

from survtrack.core.training import TrainingSet
from survtrack.models.adapter import AdaptedModel, CurveAdapter
from survtrack.prepare.preparer import Preparer
from tests.helpers import censor, simulate


class Memoriser(AdaptedModel):
    """Perfect on its training rows, and as good as the nearest of them elsewhere."""

    def _fit_scorer(self, data):
        self.points_, self.risks_ = data.features.values, -data.outcome.midpoint

    def _risk(self, features):
        return self.risks_[np.square(features.values[:, None] - self.points_).sum(axis=2).argmin(axis=1)]


def adapter_of(scores, X, y):
    return CurveAdapter(scores, TrainingSet(Preparer().fit(X).transform(X), y, np.ones(len(y))))


@pytest.mark.parametrize("kind", ["right", "mixed"])
@pytest.mark.parametrize("distortion", [lambda score: 100 * score - 7, np.exp])
def test_recovers_true_curves_from_any_rising_function_of_the_log_hazard(kind, distortion):
    X, y = simulate(4000, kind)
    log_hazard = (X["marker"] + 0.7 * (X["stage"] == "late")).to_numpy()
    times, scores = np.array([0.5, 1, 2]), distortion(log_hazard)
    truth = np.exp(-0.5 * np.outer(np.exp(log_hazard), times))
    assert np.abs(adapter_of(scores, X, y).survival(scores, times) - truth).mean() < 0.02


@pytest.mark.parametrize("sign", [-1, 0])
def test_a_backward_or_constant_score_gives_everyone_one_curve(sign):
    X, y = simulate(200)
    scores = sign * X["marker"].to_numpy()
    assert np.ptp(adapter_of(scores, X, y).survival(scores, np.array([1.0]))) == 0


def test_a_model_that_memorises_noise_gets_no_confident_curves():
    """Each subject has two equal rows, so the inner folds must keep them together too."""
    rng, twice = np.random.default_rng(0), np.arange(600) // 2
    X, y = rng.normal(size=(300, 5))[twice], censor(rng.exponential(size=300), "right", rng)[twice]
    honest, fooled = (Memoriser().fit(X, y, groups).predict_survival(X, [1]).std() for groups in (twice, None))
    assert honest < 0.05 < 0.2 < fooled
