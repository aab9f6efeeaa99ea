"""Classification scores against scikit-learn, and against the same subjects uncensored."""

import numpy as np
import pytest
from sklearn import metrics

from survtrack import Outcome
from survtrack.metrics.classification import class_scores, class_weights, confusion, sensitivity_at
from survtrack.metrics.status import status_at


@pytest.mark.parametrize("n_classes", [2, 3])
def test_scores_equal_scikit_learns(n_classes):
    rng = np.random.default_rng(0)
    actual, weight = rng.integers(n_classes, size=300), rng.uniform(1, 3, 300)
    votes = rng.integers(1, 6, (300, n_classes)) + np.eye(n_classes)[actual] * 2
    probabilities, weights = votes / votes.sum(axis=1, keepdims=True), np.eye(n_classes)[actual] * weight[:, None]
    called, positives = probabilities.argmax(axis=1), [0] if n_classes == 2 else range(3)

    def averaged(score):
        return np.mean([score(k) for k in positives])

    assert class_scores(weights, probabilities) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(actual, called, sample_weight=weight),
            "sensitivity": averaged(lambda k: metrics.recall_score(actual == k, called == k, sample_weight=weight)),
            "specificity": averaged(lambda k: metrics.recall_score(actual != k, called != k, sample_weight=weight)),
            "f1": averaged(lambda k: metrics.f1_score(actual == k, called == k, sample_weight=weight)),
            "auc": averaged(lambda k: metrics.roc_auc_score(actual == k, probabilities[:, k], sample_weight=weight)),
        }
    )
    expected = metrics.confusion_matrix(actual, called, sample_weight=weight)
    np.testing.assert_allclose(confusion(weights, probabilities), expected)
    if n_classes == 2:
        rates = np.linspace(0, 1, 2001)
        area = np.trapezoid(sensitivity_at(rates, weights, probabilities), rates)
        assert area == pytest.approx(class_scores(weights, probabilities)["auc"], abs=1e-3)


def test_half_censoring_leaves_the_scores_as_they_were():
    rng, edges = np.random.default_rng(0), np.array([1.0, 2.0])
    rates = 0.5 * np.exp(rng.normal(size=60_000))
    times, ends = rng.exponential(1 / rates), rng.exponential(2, 60_000)
    probabilities = -np.diff(np.exp(-np.outer(rates, [0, *edges, np.inf])))
    weights = class_weights(status_at(Outcome.right_censored(np.minimum(times, ends), times <= ends), edges))
    uncensored = class_scores(np.eye(3)[np.searchsorted(edges, times)], probabilities)
    assert class_scores(weights, probabilities) == pytest.approx(uncensored, abs=0.007)
