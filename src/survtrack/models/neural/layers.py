"""Quicker forms of dropout and of a graph convolution."""

import random
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from survtrack.core.arrays import Array

_OFFSETS = 2**14


class SlidingDropout(nn.Module):
    """Dropout whose masks are windows, at random offsets, on one long draw."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.offsets = random.Random(int(torch.randint(2**31, ())))
        self.draw = np.empty(0, np.uint8)
        self.factors = torch.empty(0)

    def kept(self, n_rows: int, width: int) -> Array:
        """A new mask: 1 for a value that is kept, and otherwise 0."""
        window = self._window(n_rows * width)
        return self.draw[window].reshape(n_rows, width)

    def forward(self, hidden: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return hidden
        window = self._window(hidden.numel())
        if len(self.factors) != len(self.draw) or self.factors.device != hidden.device:
            self.factors = torch.tensor(self.draw, dtype=torch.float32, device=hidden.device) / (1 - self.rate)
        return hidden * self.factors[window].view(hidden.shape)

    def _window(self, size: int) -> slice:
        if len(self.draw) < size + _OFFSETS:
            uniform = np.random.default_rng(self.offsets.getrandbits(32)).random(size + _OFFSETS, np.float32)
            self.draw = (uniform >= self.rate).view(np.uint8)
        start = self.offsets.randrange(_OFFSETS)
        return slice(start, start + size)


@dataclass(frozen=True, eq=False)
class Gather:
    """For some subjects of a graph: their neighbourhood's values, A H, and beside them their own.

    It is a matrix in compressed rows, two for each subject: one of the adjacency, and then one of the identity.
    """

    columns: Tensor
    starts: Tensor
    weights: Tensor

    @classmethod
    def of(cls, pairs: sparse.csr_array) -> Self:
        columns = torch.from_numpy(pairs.indices.astype(np.int64))
        starts = torch.from_numpy(pairs.indptr.astype(np.int64))
        return cls(columns, starts, torch.from_numpy(pairs.data.astype(np.float32)))

    @cached_property
    def arrays(self) -> tuple[Array, Array, Array]:
        return self.columns.numpy(), self.starts.numpy(), self.weights.numpy()

    def to(self, target: torch.device | torch.dtype) -> Self:
        if isinstance(target, torch.dtype):
            return replace(self, weights=self.weights.to(target))
        return type(self)(self.columns.to(target), self.starts.to(target), self.weights.to(target))

    def __call__(self, values: Tensor) -> Tensor:
        pairs = nn.functional.embedding_bag(
            self.columns, values, self.starts[:-1], mode="sum", per_sample_weights=self.weights
        )
        return pairs.view(len(pairs) // 2, 2 * values.shape[1])


class GraphConvolution(nn.Module):
    """The parameters of PyTorch Geometric's `GCNConv`, under its names and with its starting values."""

    def __init__(self, n_inputs: int, n_outputs: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(n_outputs))
        self.lin = nn.Linear(n_inputs, n_outputs, bias=False)
        nn.init.xavier_uniform_(self.weight)

    @property
    def weight(self) -> Tensor:
        return self.lin.weight
