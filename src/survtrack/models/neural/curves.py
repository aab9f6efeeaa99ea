"""Survival curves from a network's outputs, so that every predicted RMST belongs to a real curve."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.core.stored import Storable, Stored
from survtrack.core.training import TrainingSet
from survtrack.stats.spline_likelihood import MarginalHazard

_CELLS = 24
_LARGEST_LOG_RATIO = 15.0
# An exact event is an interval this narrow, in marginal cumulative hazard. A right-censored one is endless.
_INSTANT = 1e-5
_ENDLESS = 1e12

# Turns rows of outputs, be they subjects' or leaves', into their curves.
Curving = Callable[[Tensor], Tensor]


class CurveFamily(Storable):
    """The training rows' smooth marginal hazard, times a ratio for each stretch of time between `cuts`.

    The first output is a log ratio for all times, and the rest add to it within one stretch each.
    Outputs of zero give the marginal curve.
    """

    stored = Stored("baseline", "cuts")

    def __init__(self, data: TrainingSet, cuts: Floats) -> None:
        self.baseline = MarginalHazard.fit(data.outcome, data.weights).baseline
        self.cuts = cuts

    @property
    def n_outputs(self) -> int:
        return len(self.cuts) + 2

    def exposure(self, times: Floats) -> Tensor:
        """(stretches, len(times)): the marginal cumulative hazard that each stretch has gathered by each time."""
        return as_tensor(self._gathered(times))

    def curves(self, times: Floats) -> Curving:
        """Survival, as (rows, times)."""
        return partial(survival_curves, exposure=self.exposure(times))

    def outcome_exposure(self, y: Outcome) -> tuple[Tensor, Tensor]:
        """(n, stretches) twice: what each subject is known to have survived, and what then holds its event."""
        before = self._gathered(y.left)
        own_stretch = np.eye(len(self.cuts) + 1)[np.searchsorted(self.cuts, y.left)]
        within = (self._gathered(y.right) - before).T + _INSTANT * own_stretch
        return as_tensor(before.T), as_tensor(np.where(y.event[:, None], within, _ENDLESS))

    def rmst_rule(self, taus: Floats) -> tuple[Tensor, Tensor]:
        """The exposure at the middles of cells, and the (cells, K) widths that sum curves there to RMSTs."""
        middles, widths = area_cells(taus)
        return self.exposure(middles), as_tensor(widths)

    def _gathered(self, times: Floats) -> Floats:
        at_cuts, at_times = np.split(self.baseline(np.concatenate((self.cuts, times))), [len(self.cuts)])
        edges = np.concatenate(([0.0], at_cuts, [np.inf]))[:, None]
        return np.clip(at_times, edges[:-1], edges[1:]) - edges[:-1]


def area_cells(taus: Floats) -> tuple[Floats, Floats]:
    """The middles of cells, and the (cells, K) widths that sum a curve there to its area up to each tau."""
    edges = np.union1d(np.linspace(0, taus[-1], _CELLS + 1), taus)
    return (edges[:-1] + edges[1:]) / 2, np.diff(edges)[:, None] * (edges[1:, None] <= taus)


def hazard_ratios(outputs: Tensor) -> Tensor:
    return (outputs[..., :1] + outputs[..., 1:]).clamp(-_LARGEST_LOG_RATIO, _LARGEST_LOG_RATIO).exp()


def survival_curves(outputs: Tensor, exposure: Tensor) -> Tensor:
    return torch.exp(-hazard_ratios(outputs) @ exposure)


def log_chance(survived: Tensor, within: Tensor) -> Tensor:
    """log(S(left) - S(right)), from the cumulative hazard up to `left` and that between the two."""
    return torch.log(-torch.expm1(-within.clamp(max=30.0))) - survived


def as_tensor(values: Floats) -> Tensor:
    return torch.tensor(np.ascontiguousarray(values), dtype=torch.float32)
