"""Heads, which turn hidden vectors into curves. Each starts at or around the marginal curve."""

import math

import torch
from torch import Tensor, nn

from survtrack.models.neural.curves import Curving

# The standard deviation of the leaves' outputs at the start, with the higher risks to the left. Between equal leaves
# no decision would have a gradient, and weight decay would often empty the encoder before they had grown apart.
_LEAF_SPREAD = 0.4


class Head(nn.Module):
    """A subject's curve is a weighted mean over its components: the leaves of a tree, or itself alone."""

    def forward(self, hidden: Tensor, curves: Curving) -> Tensor:
        """Each subject's mean of what `curves` makes of the `outputs`."""
        raise NotImplementedError

    def outputs(self, hidden: Tensor) -> Tensor:
        """Log hazard ratios, with a row for each subject or leaf."""
        raise NotImplementedError

    def hazards(self, exposure: Tensor, ratios: Tensor) -> Tensor:
        """(..., subjects, components): each subject's own exposures, summed with each component's ratios."""
        raise NotImplementedError

    def log_mean(self, hidden: Tensor, logs: Tensor) -> Tensor:
        """The log of each subject's mean chance, from its (subjects, components) log chances."""
        raise NotImplementedError


class LinearHead(Head):
    def __init__(self, n_hidden: int, n_outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(n_hidden, n_outputs))
        self.bias = nn.Parameter(torch.zeros(n_outputs))

    def forward(self, hidden: Tensor, curves: Curving) -> Tensor:
        return curves(self.outputs(hidden))

    def outputs(self, hidden: Tensor) -> Tensor:
        return torch.addmm(self.bias, hidden, self.weight)

    def hazards(self, exposure: Tensor, ratios: Tensor) -> Tensor:
        return (ratios * exposure).sum(dim=-1, keepdim=True)

    def log_mean(self, hidden: Tensor, logs: Tensor) -> Tensor:
        return logs[:, 0]


class SoftTreeHead(Head):
    """Each node sends a subject left with a sigmoid's chance, and each leaf holds a curve.

    The prediction is the leaves' mean, weighted by the product of the chances along the path to each.
    """

    # Leaves must travel further than weights do, so they are stored at a smaller scale.
    LEAF_SCALE = 5.0

    def __init__(self, n_hidden: int, n_outputs: int, depth: int) -> None:
        super().__init__()
        self.decisions = nn.Linear(n_hidden, 2**depth - 1)
        self.register_buffer("paths", _paths(depth), persistent=False)
        left_turns, right_turns = self.paths.chunk(2)
        # (leaves, nodes): how far each decision moves each leaf's outputs at the start.
        self.leaning = _LEAF_SPREAD / math.sqrt(depth) * (left_turns - right_turns).T
        # Less their variance, so that the leaves' mean hazard is about the marginal one.
        outputs = self.leaning.sum(dim=1, keepdim=True) - _LEAF_SPREAD**2
        self.leaves = nn.Parameter(outputs.repeat(1, n_outputs) / self.LEAF_SCALE)

    @torch.no_grad()
    def lean_at_random(self) -> None:
        """Start so where there are several hazards, which a decision need not move in the same direction."""
        directions = torch.randn(self.leaning.shape[1], self.leaves.shape[1]).sign()
        self.leaves.copy_(self.leaning @ directions / self.LEAF_SCALE)

    def leaf_shares(self, hidden: Tensor) -> Tensor:
        return self._log_shares(hidden).exp()

    def forward(self, hidden: Tensor, curves: Curving) -> Tensor:
        of_leaves = curves(self.outputs(hidden))
        return torch.tensordot(self.leaf_shares(hidden).to(of_leaves.dtype), of_leaves, dims=1)

    def outputs(self, hidden: Tensor) -> Tensor:
        return self.LEAF_SCALE * self.leaves

    def hazards(self, exposure: Tensor, ratios: Tensor) -> Tensor:
        return exposure @ ratios.T

    def log_mean(self, hidden: Tensor, logs: Tensor) -> Tensor:
        return torch.logsumexp(self._log_shares(hidden) + logs, dim=1)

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
