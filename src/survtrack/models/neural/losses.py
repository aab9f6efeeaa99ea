"""Each subject's loss, from a head and the hidden vectors. No loss depends on the unit of time."""

from functools import partial
from typing import Any

import numpy as np
from torch import Tensor, nn

from survtrack.core.arrays import Floats, Integers
from survtrack.core.cache import fingerprint, memoised
from survtrack.core.outcome import Outcome
from survtrack.core.training import TrainingSet
from survtrack.models.neural.batches import LossOfRows
from survtrack.models.neural.curves import CurveFamily, as_tensor, hazard_ratios, log_chance, survival_curves
from survtrack.models.neural.heads import Head
from survtrack.models.neural.transition_loss import TransitionLoss
from survtrack.models.neural.transitions import TransitionFamily, incidence_curves
from survtrack.stats.fast_pseudo import fast_pseudo_rmst, fast_pseudo_time_lost
from survtrack.stats.pseudo_values import cached_pseudo_rmst, cached_pseudo_time_lost

_STRETCHES = 3


def objective(data: TrainingSet, loss: str, taus: Floats) -> tuple[CurveFamily | TransitionFamily, LossOfRows]:
    """The family of curves, whose stretches are those that the loss can tell apart, and the loss."""
    y = data.outcome
    cuts = _event_quantiles(y) if loss == "likelihood" else taus[:-1]
    key = fingerprint("family", y, y.causes, data.weights, cuts)
    family: CurveFamily | TransitionFamily
    if y.causes is None:
        family = memoised(key, lambda: CurveFamily(data, cuts))
    else:
        # A stretch of no length would swallow the events at the very start, and add nothing to their risk.
        family = memoised(key, lambda: TransitionFamily(data, cuts[cuts > y.origin]))
    if loss != "likelihood":
        return family, _on_pseudo_values(family, y, loss, taus)
    likelihood: Any = IntervalLoss if y.causes is None else TransitionLoss
    # A search fits many networks to the same rows.
    return family, lambda rows: memoised(fingerprint(key, rows), lambda: likelihood(family, y[rows]))


def _on_pseudo_values(family: Any, y: Outcome, loss: str, taus: Floats) -> LossOfRows:
    """These losses are never kept, since their targets may come from a file."""
    if y.causes is None:
        targets = fast_pseudo_rmst if loss == "fast_pseudo" else cached_pseudo_rmst
        return partial(PseudoValueLoss, family, taus, targets(y, taus))
    targets = fast_pseudo_time_lost if loss == "fast_pseudo" else cached_pseudo_time_lost
    return partial(TimeLostLoss, family, taus, targets(y, taus))


def _event_quantiles(y: Outcome) -> Floats:
    return np.unique(np.quantile(y.event_times, np.linspace(0, 1, _STRETCHES + 1)[1:-1]))


class IntervalLoss(nn.Module):
    """Minus the log of the chance that the event falls where it was seen to, given none before entry."""

    def __init__(self, family: CurveFamily, y: Outcome) -> None:
        super().__init__()
        self.before, self.within = (nn.Buffer(part, persistent=False) for part in family.outcome_exposure(y))
        self.on_entry = None if y.entry is None else nn.Buffer(family.exposure(y.entry).T, persistent=False)

    def forward(self, head: Head, hidden: Tensor) -> Tensor:
        ratios = hazard_ratios(head.outputs(hidden))
        logs = log_chance(head.hazards(self.before, ratios), head.hazards(self.within, ratios))
        if self.on_entry is None:
            return -head.log_mean(hidden, logs)
        return head.log_mean(hidden, -head.hazards(self.on_entry, ratios)) - head.log_mean(hidden, logs)


class PseudoValueLoss(nn.Module):
    """Squared error over the K times, as a share of a constant's."""

    def __init__(self, family: CurveFamily, taus: Floats, targets: Floats, rows: Integers) -> None:
        super().__init__()
        spread = float(np.sqrt(targets.var(axis=0).mean())) or 1.0
        exposure, widths = family.rmst_rule(taus)
        parts = exposure, widths / spread, as_tensor(targets[rows] / spread)
        self.exposure, self.widths, self.targets = (nn.Buffer(part, persistent=False) for part in parts)

    def forward(self, head: Head, hidden: Tensor) -> Tensor:
        rmst = head(hidden, lambda outputs: survival_curves(outputs, self.exposure) @ self.widths)
        return (rmst - self.targets).square().mean(dim=1)


class TimeLostLoss(nn.Module):
    """Squared error over the causes and the K times. Each cause's is a share of a constant's, so rare ones count."""

    def __init__(self, family: TransitionFamily, taus: Floats, targets: Floats, rows: Integers) -> None:
        super().__init__()
        variances = targets.var(axis=0).mean(axis=1, keepdims=True)
        # A cause with no event before the last tau has nothing to teach.
        scales = np.divide(1.0, np.sqrt(variances), out=np.zeros_like(variances), where=variances > 0)
        parts = *family.time_lost_rule(taus), as_tensor(scales), as_tensor(targets[rows])
        self.exposure, self.widths, self.scales, self.targets = (nn.Buffer(part, persistent=False) for part in parts)

    def forward(self, head: Head, hidden: Tensor) -> Tensor:
        lost = head(hidden, lambda outputs: incidence_curves(outputs, self.exposure) @ self.widths)
        return ((lost - self.targets) * self.scales).square().mean(dim=(1, 2))
