"""The losses of DeepSurv, MTLR and DeepHit. Subjects are compared, so each takes the weights, and gives one number.

Weights add up to 1.
"""

import numpy as np
import torch
from torch import Tensor, nn

from survtrack.core.arrays import Array
from survtrack.core.outcome import Outcome
from survtrack.models.neural.curves import as_tensor
from survtrack.models.neural.time_bins import TimeBins

_TINY = 1e-30


class CoxLoss(nn.Module):
    """Minus the log partial likelihood, with Breslow's ties and delayed entry."""

    def __init__(self, y: Outcome) -> None:
        super().__init__()
        times = y.left[y.event]
        self.events = _buffer(np.flatnonzero(y.event))
        self.staying = _SumsFrom(y.left, times)
        self.yet_to_enter = None if y.entry is None else _SumsFrom(y.at_risk_after, times)

    def forward(self, outputs: Tensor, weights: Tensor) -> Tensor:
        log_ratios = outputs[:, 0].double()
        risks = weights * log_ratios.exp()
        at_risk = self.staying(risks)
        if self.yet_to_enter is not None:
            at_risk = at_risk - self.yet_to_enter(risks)
        return (at_risk.clamp(min=_TINY).log() - log_ratios[self.events]).float() @ weights[self.events]


class _SumsFrom(nn.Module):
    """For each of `times`, the sum over the subjects whose `own` time is no earlier."""

    def __init__(self, own: Array, times: Array) -> None:
        super().__init__()
        latest_first = np.argsort(-own, kind="stable")
        self.order = _buffer(latest_first)
        self.counts = _buffer(np.searchsorted(-own[latest_first], -times, side="right"))

    def forward(self, values: Tensor) -> Tensor:
        return nn.functional.pad(values[self.order].cumsum(dim=0), (1, 0))[self.counts]


class BinLoss(nn.Module):
    """Minus the log chance of what was seen, plus `ranking_weight` times DeepHit's ranking loss.

    That loss sums exp((F_j - F_i) / sigma) over pairs in which j outlasts i's event, where F is the risk of i's cause
    by the end of i's bin. It is a term of i's times a term of j's, so one sum for each bin replaces the sum over pairs.
    """

    def __init__(self, bins: TimeBins, y: Outcome, ranking_weight: float = 0.0, sigma: float = 1.0) -> None:
        super().__init__()
        self.ranking_weight = ranking_weight
        self.log_marginal = _buffer(bins.log_marginal)
        self.spread = _buffer(bins.spread())
        own_slots = bins.own_slots(y)
        self.own_slots = _buffer(own_slots)
        self.on_entry = None if y.entry is None else _buffer(bins.after(y.entry))
        has_event = y.of_any_cause.event[:, None]
        reached = y.left[:, None] > np.where(has_event, bins.edges[1:], bins.edges[:-1])
        self.outlasting = _buffer(np.tile(reached, bins.n_causes).astype(float))
        self.event_slots = _buffer(own_slots[:, :-1] * has_event)
        up_to_bin = np.kron(np.eye(bins.n_causes), np.tri(bins.n_bins).T)
        self.cumulating = _buffer(np.pad(up_to_bin, ((0, 1), (0, 0))) / sigma)

    def forward(self, outputs: Tensor, weights: Tensor) -> Tensor:
        chances = torch.addmm(self.log_marginal, outputs, self.spread).softmax(dim=1)
        loss = -_log_total(chances * self.own_slots) @ weights
        if self.on_entry is not None:
            loss = loss + _log_total(chances * self.on_entry) @ weights
        if not self.ranking_weight:
            return loss
        raised = (chances @ self.cumulating).exp()
        ranking = (weights @ (self.event_slots / raised)) @ (weights @ (self.outlasting * raised))
        return loss + self.ranking_weight * ranking


def _log_total(chances: Tensor) -> Tensor:
    return (chances.sum(dim=1) + _TINY).log()


def _buffer(values: Array) -> Tensor:
    return nn.Buffer(as_tensor(values) if values.dtype.kind == "f" else torch.tensor(values), persistent=False)
