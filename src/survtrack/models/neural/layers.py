"""Quicker forms of dropout and of a graph convolution."""

import random
import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

_OFFSETS = 2**14


class SlidingDropout(nn.Module):
    """Dropout whose masks are windows, at random offsets, on one long draw."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.offsets = random.Random(int(torch.randint(2**31, ())))
        self.draw = torch.empty(0)

    def forward(self, hidden: Tensor) -> Tensor:
        return hidden * (self._kept(hidden) / (1 - self.rate)) if self.training and self.rate else hidden

    def after_layer(self, inputs: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
        """dropout(relu(inputs matrix' + bias)), with fewer passes over a large result.

        Values are dropped before the ReLU, whose gradient is then 0 for them too. What is left of the dropout's
        gradient is one factor, which goes on the weights.
        """
        if not (self.training and self.rate):
            return nn.functional.linear(inputs, matrix, bias).relu_()
        scale = 1 / (1 - self.rate)
        hidden = nn.functional.linear(inputs, scale * matrix, scale * bias)
        hidden.detach().mul_(self._kept(hidden))
        return hidden.relu_()

    def _kept(self, hidden: Tensor) -> Tensor:
        """A new mask: 1 for a value that is kept, and otherwise 0."""
        size = hidden.numel()
        if len(self.draw) < size + _OFFSETS or self.draw.device != hidden.device:
            uniform = np.random.default_rng(self.offsets.getrandbits(32)).random(size + _OFFSETS, np.float32)
            self.draw = torch.tensor(uniform >= self.rate, dtype=torch.float32, device=hidden.device)
        return self.draw.narrow(0, self.offsets.randrange(_OFFSETS), size).view(hidden.shape)


@dataclass(frozen=True, eq=False)
class _Rows:
    """A sparse matrix in compressed rows."""

    columns: Tensor
    starts: Tensor
    weights: Tensor

    @classmethod
    def of(cls, matrix: sparse.csr_array, like: Tensor) -> Self:
        """On the device of `like`, and in its precision."""
        columns = torch.from_numpy(matrix.indices.astype(np.int64)).to(like.device)
        starts = torch.from_numpy(matrix.indptr[:-1].astype(np.int64)).to(like.device)
        return cls(columns, starts, torch.from_numpy(matrix.data.astype(np.float32)).to(like))

    def __matmul__(self, values: Tensor) -> Tensor:
        return nn.functional.embedding_bag(
            self.columns, values, self.starts, mode="sum", per_sample_weights=self.weights
        )


class Gather:
    """For some subjects of a graph: their neighbourhood's values, A H, and beside them their own.

    `pairs` has two rows for each subject: one of the adjacency, and then one of the identity.
    """

    def __init__(self, pairs: sparse.csr_array) -> None:
        self.pairs = pairs
        self._ready: dict[tuple[bool, torch.device, torch.dtype], _Rows] = {}

    def __call__(self, values: Tensor) -> Tensor:
        return _Product.apply(self, values).view(self.pairs.shape[0] // 2, 2 * values.shape[1])

    def times(self, values: Tensor, is_transposed: bool) -> Tensor:
        key = is_transposed, values.device, values.dtype
        if key not in self._ready:
            self._ready[key] = _Rows.of(self.pairs.T.tocsr() if is_transposed else self.pairs, values)
        return self._ready[key] @ values.contiguous()


class _Product(torch.autograd.Function):
    """torch would transpose the sparse matrix at every step."""

    @staticmethod
    def forward(context: Any, gather: Gather, values: Tensor) -> Tensor:
        context.gather = gather
        return gather.times(values.detach(), is_transposed=False)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, context.gather.times(gradient, is_transposed=True)


def graph_convolution(n_inputs: int, n_outputs: int) -> nn.Module:
    """PyTorch Geometric's layer. The graph never changes, so an encoder feeds its weights from a ready `Gather`."""
    with warnings.catch_warnings():
        # PyTorch Geometric scripts two classes of its own as it loads. We use neither.
        warnings.filterwarnings("ignore", "`torch.jit.script` is not supported", FutureWarning)
        from torch_geometric.nn import GCNConv

    return GCNConv(n_inputs, n_outputs)
