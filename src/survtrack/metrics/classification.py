"""Scores of class probabilities, with inverse-censoring weights.

`weights` is always (n, classes): how much each subject counts as a member of each class.
"""

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.metrics.auc import aucs
from survtrack.metrics.status import Status

CLASS_SCORES = {
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "f1": "F1",
    "auc": "AUC",
}


def class_weights(status: Status) -> Floats:
    """From the status at the classes' edges. A subject censored before the last edge counts for nothing."""
    return np.column_stack((np.diff(status.case, prepend=0.0), status.control[:, -1]))


def confusion(weights: Floats, probabilities: Floats) -> Floats:
    """Weighted counts: the true class by row, and the likeliest class by column."""
    return weights.T @ np.eye(weights.shape[1])[probabilities.argmax(axis=1)]


@np.errstate(invalid="ignore", divide="ignore")
def class_scores(weights: Floats, probabilities: Floats) -> dict[str, float]:
    """With two classes, the early event is the positive. With more, each is in turn, and the scores are averaged."""
    counts = confusion(weights, probabilities)
    hits = np.diag(counts)
    actual = counts.sum(axis=1)
    called = counts.sum(axis=0)
    total = counts.sum()
    by_class = {
        "sensitivity": hits / actual,
        "specificity": 1 - (called - hits) / (total - actual),
        "f1": 2 * hits / (actual + called),
        "auc": aucs(Status(weights, weights.sum(axis=1, keepdims=True) - weights), probabilities),
    }
    positives = slice(1 if len(counts) == 2 else None)
    return {"accuracy": float(hits.sum() / total)} | {name: float(v[positives].mean()) for name, v in by_class.items()}


@np.errstate(invalid="ignore")
def sensitivity_at(false_positive_rates: Floats, weights: Floats, probabilities: Floats) -> Floats:
    """The ROC curve of the first of two classes, with tied probabilities joined by a straight line."""
    level = np.unique(-probabilities[:, 0], return_inverse=True)[1]
    cases, controls = (np.append(0.0, np.bincount(level, column).cumsum()) for column in weights.T)
    return np.interp(false_positive_rates, controls / controls[-1], cases / cases[-1])
