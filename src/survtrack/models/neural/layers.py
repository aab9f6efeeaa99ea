"""Quicker forms of the two layers that would otherwise take most of a training step."""

import random
import warnings
from typing import Any

import torch
from torch import Tensor, nn

with warnings.catch_warnings():
    # PyTorch Geometric scripts two classes of its own as it loads. We use neither.
    warnings.filterwarnings("ignore", "`torch.jit.script` is not supported", FutureWarning)
    from torch_geometric.nn import GCNConv

_OFFSETS = 2**14


class SlidingDropout(nn.Module):
    """Dropout whose masks are windows, at random offsets, on one long draw."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.draw = torch.empty(0)
        self.offsets = random.Random(int(torch.randint(2**31, ())))

    def forward(self, hidden: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return hidden
        size = hidden.numel()
        if len(self.draw) < size + _OFFSETS:
            self.draw = ((torch.rand(size + _OFFSETS) >= self.rate) / (1 - self.rate)).to(hidden.device)
        return hidden * self.draw.narrow(0, self.offsets.randrange(_OFFSETS), size).view(hidden.shape)


class SymmetricConv(GCNConv):
    """`GCNConv` on a normalised sparse adjacency, which must be symmetric wherever a gradient is taken."""

    def __init__(self, n_inputs: int, n_outputs: int) -> None:
        super().__init__(n_inputs, n_outputs, normalize=False)

    def forward(self, hidden: Tensor, adjacency: Tensor) -> Tensor:
        return _SymmetricProduct.apply(adjacency, self.lin(hidden)) + self.bias


class _SymmetricProduct(torch.autograd.Function):
    """torch would transpose the sparse matrix at every step."""

    @staticmethod
    def forward(context: Any, adjacency: Tensor, values: Tensor) -> Tensor:
        context.adjacency = adjacency
        return adjacency @ values

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, context.adjacency @ gradient
