"""The cumulative/dynamic AUC: how well predictions tell cases by a time from those still event-free."""

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.errors import UndefinedScoreError
from survtrack.metrics.metric import Metric
from survtrack.metrics.predictions import Part, Predictions
from survtrack.metrics.status import Status
from survtrack.metrics.truth import Truth


def aucs(status: Status, risk: Floats) -> Floats:
    """The AUC at each time from (n, times) risks; NaN where there is no case or no control."""
    return np.array([_auc(*columns) for columns in zip(status.case.T, status.control.T, risk.T, strict=True)])


def mean_auc(status: Status, risk: Floats) -> float:
    """The AUCs averaged over time, each weighted by the cases that are new since the time before."""
    by_time = aucs(status, risk)
    weights = np.diff(status.case.sum(axis=0), prepend=0.0) * ~np.isnan(by_time)
    if weights.sum() <= 0:
        raise UndefinedScoreError("no time has both a case and a control")
    return float(np.average(np.nan_to_num(by_time), weights=weights))


def _auc(case: Floats, control: Floats, risk: Floats) -> float:
    level = np.unique(risk, return_inverse=True)[1]
    cases = np.bincount(level, case)
    controls = np.bincount(level, control)
    # A subject of unknown status is partly both, and is not paired with itself.
    with_itself = case @ control
    pairs = cases.sum() * controls.sum() - with_itself
    agreeing = cases @ (np.cumsum(controls) - controls / 2) - with_itself / 2
    return agreeing / pairs if pairs > 1e-9 else np.nan


def _auc_of_rows(truth: Truth, rows: Integers, predicted: Predictions) -> float:
    return mean_auc(truth.status[rows], -predicted.survival_at(truth.timeline.brier_times))


AUC = Metric("auc", "AUC", higher_is_better=True, needs=Part.SURVIVAL, compute=_auc_of_rows)
