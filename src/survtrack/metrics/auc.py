"""The cumulative/dynamic AUC: how well predictions tell cases by a time from those still event-free."""

from functools import partial

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.errors import UndefinedScoreError
from survtrack.metrics.metric import Metric
from survtrack.metrics.predictions import Part, Predictions
from survtrack.metrics.status import Status
from survtrack.metrics.truth import Measured, Truth


class _Ranking:
    """The pairs of a case and a control at one time. A subject of unknown status is partly both, but no pair."""

    def __init__(self, case: Floats, control: Floats, risk: Floats) -> None:
        self.case = case
        self.control = control
        self.level = np.unique(risk, return_inverse=True)[1]
        self.cases = np.bincount(self.level, case)
        controls = np.bincount(self.level, control)
        self.controls_below = np.cumsum(controls) - controls / 2
        with_itself = case @ control
        self.pairs = self.cases.sum() * controls.sum() - with_itself
        agreeing = self.cases @ self.controls_below - with_itself / 2
        self.auc = agreeing / self.pairs if self.pairs > 1e-9 else np.nan

    def derivatives(self) -> Floats:
        """(2, n): of the AUC, by the logarithms of each subject's weight as a case and as a control."""
        if np.isnan(self.auc):
            return np.zeros((2, len(self.case)))
        cases_above = self.cases.sum() - np.cumsum(self.cases) + self.cases / 2
        with_itself = self.case * self.control * (0.5 - self.auc)
        as_case = self.case * (self.controls_below[self.level] - self.auc * self.control.sum())
        as_control = self.control * (cases_above[self.level] - self.auc * self.case.sum())
        return (np.array([as_case, as_control]) - with_itself) / self.pairs


def aucs(status: Status, risk: Floats) -> Floats:
    """The AUC at each time from (n, times) risks; NaN where there is no case or no control."""
    return np.array([ranking.auc for ranking in _rankings(status, risk)])


def auc_at(time: float) -> Metric:
    compute = partial(_mean_auc, times=np.array([time]))
    return Metric("auc", "AUC", higher_is_better=True, needs=Part.SURVIVAL, compute=compute)


def _rankings(status: Status, risk: Floats) -> list[_Ranking]:
    return [_Ranking(*columns) for columns in zip(status.case.T, status.control.T, risk.T, strict=True)]


def _mean_auc(truth: Truth, rows: Integers, predicted: Predictions, times: Floats) -> Measured:
    """The AUCs averaged over time, each weighted by the cases that are new since the time before."""
    status = truth.status(times)
    own = status[rows].weighted(truth.weights[rows])
    rankings = _rankings(own, -truth.spared(rows, predicted, times))
    by_time = np.array([ranking.auc for ranking in rankings])
    new_cases = np.diff(own.case.sum(axis=0), prepend=0.0) * ~np.isnan(by_time)
    total = new_cases.sum()
    if total <= 0:
        raise UndefinedScoreError("no time has both a case and a control")
    mean = float(np.nan_to_num(by_time) @ new_cases / total)

    def influence() -> Floats:
        by_case, by_control = np.stack([ranking.derivatives() for ranking in rankings], axis=-1) * new_cases / total
        # A case also moves the weights of the times.
        by_case -= own.case * np.diff(np.nan_to_num(by_time - mean), append=0.0) / total
        direct = truth.by_subject(rows, (by_case + by_control).sum(axis=1))
        return direct + status.influence(rows, by_case, by_control)

    return Measured(mean, influence)


def _auc(truth: Truth, rows: Integers, predicted: Predictions) -> Measured:
    return _mean_auc(truth, rows, predicted, truth.timeline.brier_times)


AUC = Metric("auc", "AUC", higher_is_better=True, needs=Part.SURVIVAL, compute=_auc)
