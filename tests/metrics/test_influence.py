import numpy as np
import pytest

from benchmarks.verdicts import simulate
from survtrack.core.outcome import Outcome
from survtrack.metrics.binned_outcome import likelihood_grid
from survtrack.metrics.estimates import MeanScore, ScoredRows
from survtrack.metrics.predictions import SinceEntry, Timeline
from survtrack.metrics.scorer import METRICS
from survtrack.metrics.truth import Truth
from tests.illness_helpers import simulate_illness
from tests.metrics.test_scorer import exponential


def setting(kind):
    cohort = simulate(300, [0.4] * 6, kind.removesuffix(" and entry"), np.random.default_rng(0))
    y = cohort.outcome
    if kind == "interval and entry":
        y = Outcome.interval(y.left, y.right, y.left * np.random.default_rng(1).uniform(size=300))
    timeline = Timeline(1.5, np.array([1.0, 1.5]), likelihood_grid(y), SinceEntry.of(y))
    return y, timeline, exponential(np.exp(0.4 * cohort.features.sum(axis=1).to_numpy().round(1)), timeline)


@pytest.mark.parametrize(
    ("kind", "name"),
    [("right", name) for name in ("c_index", "uno_c", "auc", "ibs", "log_likelihood")]
    + [("entry", name) for name in ("c_index", "auc", "ibs", "log_likelihood")]
    + [(kind, name) for kind in ("interval", "interval and entry") for name in ("c_index", "auc", "ibs")],
)
def test_influence_is_the_derivative_by_a_subjects_weight(kind, name):
    assert_derivative(name, *setting(kind))


def assert_derivative(name, y, timeline, predicted):
    rng = np.random.default_rng(2)
    rows, weights, direction = np.arange(100, 250), rng.uniform(0.5, 2, 300), rng.normal(size=300)
    before, after = (
        METRICS[name].compute(Truth(y, timeline, None, weights * np.exp(step * direction)), rows, predicted[rows])
        for step in (0, 1e-6)
    )
    influence = before.influence()
    slope = (after.value - before.value) / 1e-6
    assert influence @ direction == pytest.approx(slope, abs=0.01 * np.linalg.norm(influence))


def test_repeating_the_same_splits_narrows_nothing():
    y, timeline, predicted = setting("right")
    folds = [ScoredRows(Truth(y, timeline), rows, predicted[rows]) for rows in np.arange(300).reshape(3, 100)]
    once, thrice = (MeanScore.of(METRICS["ibs"], folds * k, np.arange(300)) for k in (1, 3))
    np.testing.assert_allclose(thrice.influence, once.influence)


def test_with_each_centre_as_a_fold_the_centres_are_the_sample():
    y, timeline, predicted = setting("right")
    folds = [ScoredRows(Truth(y, timeline), rows, predicted[rows]) for rows in np.arange(300).reshape(3, 100)]
    score = MeanScore.of(METRICS["c_index"], folds, np.arange(300) // 100)
    t_with_two_degrees = 4.3027
    assert score.estimate.high - score.estimate.mean >= t_with_two_degrees * score.values.std(ddof=1) / 3**0.5


@pytest.mark.parametrize("name", ["auc", "ibs"])
def test_influence_covers_the_sharing_of_unseen_illness(name):
    X, y = simulate_illness(300)
    timeline = Timeline(9.0, np.array([9.0]), likelihood_grid(y))
    assert_derivative(name, y, timeline, exponential(0.05 * np.exp(0.5 * X.iloc[:, 0].to_numpy()), timeline))
