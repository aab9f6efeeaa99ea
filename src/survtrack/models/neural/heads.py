"""Heads, which turn hidden vectors into survival curves. Each starts at the marginal curve."""

import torch
from torch import Tensor, nn

from survtrack.models.neural.curves import survival_from


class LinearHead(nn.Module):
    def __init__(self, n_hidden: int, n_outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(n_hidden, n_outputs))
        self.bias = nn.Parameter(torch.zeros(n_outputs))

    def forward(self, hidden: Tensor, exposure: Tensor) -> Tensor:
        return survival_from(torch.addmm(self.bias, hidden, self.weight), exposure)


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
        logits = self.decisions(hidden)
        return torch.exp(nn.functional.logsigmoid(torch.cat((logits, -logits), dim=1)) @ self.paths)

    def leaf_survival(self, exposure: Tensor) -> Tensor:
        return survival_from(self.LEAF_SCALE * self.leaves, exposure)

    def forward(self, hidden: Tensor, exposure: Tensor) -> Tensor:
        return self.leaf_shares(hidden) @ self.leaf_survival(exposure)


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
