"""Encoders, which turn subjects' features into the hidden vectors that a head reads."""

import itertools
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from survtrack.core.arrays import Floats
from survtrack.models.neural.graph import NeighbourGraph
from survtrack.models.neural.layers import SlidingDropout, SymmetricConv

_KERNEL = 3


@dataclass(frozen=True, eq=False)
class Subjects:
    """What an encoder reads. In a graph, `x` may begin with `context` rows that only serve as neighbours."""

    x: Tensor
    adjacency: Tensor | None = None
    neighbour_x: Tensor | None = None
    context: int = 0

    def to(self, target: torch.device | torch.dtype) -> Subjects:
        return replace(self, **{name: v.to(target) for name, v in vars(self).items() if isinstance(v, Tensor)})


def lone_subjects(values: Floats) -> Subjects:
    return Subjects(torch.tensor(values, dtype=torch.float32))


def graph_subjects(graph: NeighbourGraph, new_values: Floats | None = None) -> Subjects:
    """The training subjects, or else new ones, who hear from training subjects and never the reverse."""
    values = graph.points
    links = [graph.training_links()]
    if new_values is not None:
        values = np.vstack((values, new_values))
        links = [*links, graph.links(new_values)]
    adjacency = sparse.vstack([part.to_training for part in links], format="csr")
    adjacency.resize(len(values), len(values))
    adjacency = (adjacency + sparse.diags_array(np.concatenate([part.to_self for part in links]))).tocsr()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # torch calls CSR tensors "beta"
        tensor = torch.sparse_csr_tensor(
            adjacency.indptr, adjacency.indices, adjacency.data, adjacency.shape, dtype=torch.float32
        )
    x = torch.tensor(values, dtype=torch.float32)
    return Subjects(x, tensor, tensor @ x, 0 if new_values is None else len(graph.points))


class DenseEncoder(nn.Module):
    def __init__(self, sizes: Sequence[int], dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in itertools.pairwise(sizes))
        self.dropout = SlidingDropout(dropout)

    def forward(self, subjects: Subjects) -> Tensor:
        hidden = subjects.x
        for layer in self.layers:
            hidden = self.dropout(layer(hidden).relu_())
        return hidden


class ConvolutionEncoder(nn.Module):
    """Convolves and pools along the columns, once for each number of channels, and then applies dense layers."""

    def __init__(self, sizes: Sequence[int], dropout: float, channels: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        length = sizes[0]
        for pair in itertools.pairwise([1, *channels]):
            convolution = nn.Conv2d(*pair, (1, _KERNEL), padding="same")
            self.layers.extend((convolution, nn.MaxPool2d((1, 2), ceil_mode=True), nn.ReLU(inplace=True)))
            length = math.ceil(length / 2)
        # As an image one row high, with channels last, this runs twice as fast as Conv1d.
        self.layers.to(memory_format=torch.channels_last)
        self.dense = DenseEncoder([length * channels[-1], *sizes[1:]], dropout)

    def forward(self, subjects: Subjects) -> Tensor:
        image = subjects.x.contiguous()[:, None, :, None].permute(0, 3, 1, 2)
        return self.dense(Subjects(self.layers(image).permute(0, 2, 3, 1).flatten(1)))


class GraphEncoder(nn.Module):
    """Graph convolutions. A root weight keeps a subject's own features beside its neighbourhood's."""

    def __init__(self, sizes: Sequence[int], dropout: float, root_weight: bool) -> None:
        super().__init__()
        pairs = list(itertools.pairwise(sizes))
        # The first convolution's A X never changes, so `Subjects` carries it and only the weights remain.
        self.first = nn.Linear(*pairs[0])
        self.convolutions = nn.ModuleList(SymmetricConv(*pair) for pair in pairs[1:])
        self.roots = nn.ModuleList(nn.Linear(*pair, bias=False) for pair in pairs if root_weight)
        self.dropout = SlidingDropout(dropout)

    def forward(self, subjects: Subjects) -> Tensor:
        hidden = self._activated(self.first(subjects.neighbour_x), subjects.x, 0)
        for depth, convolution in enumerate(self.convolutions, start=1):
            hidden = self._activated(convolution(hidden, subjects.adjacency), hidden, depth)
        return hidden[subjects.context :]

    def _activated(self, convolved: Tensor, own: Tensor, depth: int) -> Tensor:
        summed = torch.addmm(convolved, own, self.roots[depth].weight.T) if self.roots else convolved
        return self.dropout(summed.relu_())
