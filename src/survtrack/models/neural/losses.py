"""Each subject's loss, from a head and the hidden vectors. Neither loss depends on the unit of time."""

import numpy as np
import torch
from torch import Tensor, nn

from survtrack.core.arrays import Floats
from survtrack.core.cache import fingerprint, memoised
from survtrack.core.outcome import Outcome
from survtrack.core.training import TrainingSet
from survtrack.models.neural.curves import CurveFamily
from survtrack.stats.fast_pseudo import fast_pseudo_rmst
from survtrack.stats.pseudo_values import cached_pseudo_rmst

_STRETCHES = 3


def objective(data: TrainingSet, loss: str, taus: Floats) -> tuple[CurveFamily, nn.Module]:
    """The family of curves, whose stretches are those that the loss can tell apart, and the loss."""
    y = data.outcome
    if loss == "likelihood":
        family = _family(data, np.unique(np.quantile(y.right[y.event], np.linspace(0, 1, _STRETCHES + 1)[1:-1])))
        return family, IntervalLoss(family, y)
    family = _family(data, taus[:-1])
    targets = fast_pseudo_rmst if loss == "fast_pseudo" else cached_pseudo_rmst
    return family, PseudoValueLoss(family, taus, targets(y, taus))


def _family(data: TrainingSet, cuts: Floats) -> CurveFamily:
    key = fingerprint("family", data.outcome, data.weights, cuts)
    return memoised(key, lambda: CurveFamily(data, cuts))


class IntervalLoss(nn.Module):
    """Minus the log of the chance that the event falls where it was seen to."""

    def __init__(self, family: CurveFamily, y: Outcome) -> None:
        super().__init__()
        self.before, self.within = (nn.Buffer(part, persistent=False) for part in family.outcome_exposure(y))

    def forward(self, head: nn.Module, hidden: Tensor) -> Tensor:
        return -head.log_likelihood(hidden, self.before, self.within)


class PseudoValueLoss(nn.Module):
    """Squared error over the K times, as a share of a constant's."""

    def __init__(self, family: CurveFamily, taus: Floats, targets: Floats) -> None:
        super().__init__()
        spread = float(np.sqrt(targets.var(axis=0).mean())) or 1.0
        exposure, widths = family.rmst_rule(taus)
        parts = exposure, widths / spread, torch.tensor(targets / spread, dtype=torch.float32)
        self.exposure, self.widths, self.targets = (nn.Buffer(part, persistent=False) for part in parts)

    def forward(self, head: nn.Module, hidden: Tensor) -> Tensor:
        return (head.rmst(hidden, self.exposure, self.widths) - self.targets).square().mean(dim=1)
