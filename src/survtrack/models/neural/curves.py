"""Survival curves from a network's outputs, so that every predicted RMST belongs to a real curve."""

import numpy as np
import torch
from torch import Tensor

from survtrack.core.arrays import Floats
from survtrack.core.curve import SurvivalCurve
from survtrack.core.storage import Storable

_CELLS = 24
_LEAST_SURVIVAL = 1e-4
_LARGEST_LOG_RATIO = 15.0


class CurveFamily(Storable):
    """The training rows' marginal hazard, times a ratio for each stretch between RMST times.

    Of K + 1 outputs, the first is a log ratio for all times and the rest add to it within one stretch each;
    the last stretch runs on past the last tau. Outputs of zero give the marginal curve.
    """

    def __init__(self, marginal: SurvivalCurve, taus: Floats) -> None:
        self.marginal, self.taus = marginal, taus

    @property
    def n_outputs(self) -> int:
        return len(self.taus) + 1

    def exposure(self, times: Floats) -> Tensor:
        """(K, len(times)): the marginal cumulative hazard that each stretch has gathered by each time."""
        edges = np.concatenate(([0.0], self._cumulative_hazard(self.taus[:-1]), [np.inf]))[:, None]
        gathered = np.clip(self._cumulative_hazard(times), edges[:-1], edges[1:]) - edges[:-1]
        return torch.tensor(gathered, dtype=torch.float32)

    def rmst_rule(self) -> tuple[Tensor, Tensor]:
        """The exposure at the middles of cells, and the (cells, K) widths that sum curves there to RMSTs."""
        edges = np.union1d(np.linspace(0, self.taus[-1], _CELLS + 1), self.taus)
        widths = np.diff(edges)[:, None] * (edges[1:, None] <= self.taus)
        return self.exposure((edges[:-1] + edges[1:]) / 2), torch.tensor(widths, dtype=torch.float32)

    def _cumulative_hazard(self, times: Floats) -> Floats:
        return -np.log(np.maximum(self.marginal.survival(times), _LEAST_SURVIVAL))


def survival_from(outputs: Tensor, exposure: Tensor) -> Tensor:
    log_ratios = (outputs[:, :1] + outputs[:, 1:]).clamp(max=_LARGEST_LOG_RATIO)
    return torch.exp(-log_ratios.exp() @ exposure)
