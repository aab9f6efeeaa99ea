"""Heads, which turn hidden vectors into survival curves. Each starts at the marginal curve."""

import torch
from torch import Tensor, nn

from survtrack.models.neural.curves import hazard_ratios, log_chance


class LinearHead(nn.Module):
    def __init__(self, n_hidden: int, n_outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(n_hidden, n_outputs))
        self.bias = nn.Parameter(torch.zeros(n_outputs))

    def forward(self, hidden: Tensor, exposure: Tensor) -> Tensor:
        return torch.exp(-self._ratios(hidden) @ exposure)

    def rmst(self, hidden: Tensor, exposure: Tensor, widths: Tensor) -> Tensor:
        return self(hidden, exposure) @ widths

    def log_likelihood(self, hidden: Tensor, before: Tensor, within: Tensor) -> Tensor:
        ratios = self._ratios(hidden)
        return log_chance((ratios * before).sum(dim=1), (ratios * within).sum(dim=1))

    def _ratios(self, hidden: Tensor) -> Tensor:
        return hazard_ratios(torch.addmm(self.bias, hidden, self.weight))


class SoftTreeHead(nn.Module):
    """Each node sends a subject left with a sigmoid's chance, and each leaf holds a curve.

    The prediction is the leaves' mean, weighted by the product of the chances along the path to each.
    """

    # Leaves must travel further than weights do, so they are stored at a smaller scale.
    LEAF_SCALE = 5.0

    def __init__(self, n_hidden: int, n_outputs: int, depth: int) -> None:
        super().__init__()
        self.decisions = nn.Linear(n_hidden, 2**depth - 1)
        self.leaves = nn.Parameter(torch.zeros(2**depth, n_outputs))
        self.register_buffer("paths", _paths(depth), persistent=False)

    def leaf_shares(self, hidden: Tensor) -> Tensor:
        return self._log_shares(hidden).exp()

    def leaf_survival(self, exposure: Tensor) -> Tensor:
        return torch.exp(-self._ratios() @ exposure)

    def forward(self, hidden: Tensor, exposure: Tensor) -> Tensor:
        return self.leaf_shares(hidden) @ self.leaf_survival(exposure)

    def rmst(self, hidden: Tensor, exposure: Tensor, widths: Tensor) -> Tensor:
        return self.leaf_shares(hidden) @ (self.leaf_survival(exposure) @ widths)

    def log_likelihood(self, hidden: Tensor, before: Tensor, within: Tensor) -> Tensor:
        ratios = self._ratios().T
        return torch.logsumexp(self._log_shares(hidden) + log_chance(before @ ratios, within @ ratios), dim=1)

    def _ratios(self) -> Tensor:
        return hazard_ratios(self.LEAF_SCALE * self.leaves)

    def _log_shares(self, hidden: Tensor) -> Tensor:
        logits = self.decisions(hidden)
        return nn.functional.logsigmoid(torch.cat((logits, -logits), dim=1)) @ self.paths


def _paths(depth: int) -> Tensor:
    """(left turns then right turns, leaves): 1 where a leaf's path takes that turn. Nodes are in heap order."""
    n_nodes = 2**depth - 1
    paths = torch.zeros(2 * n_nodes, n_nodes + 1)
    for leaf in range(n_nodes + 1):
        node = n_nodes + leaf
        while node:
            node, went_right = divmod(node - 1, 2)
            paths[node + went_right * n_nodes, leaf] = 1.0
    return paths
