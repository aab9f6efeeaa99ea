"""Encoders, which turn subjects' features into the hidden vectors that a head reads."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from survtrack.core.arrays import Floats, Integers
from survtrack.models.neural.graph import NeighbourGraph
from survtrack.models.neural.layers import Gather, SlidingDropout, graph_convolution

_KERNEL = 3


@dataclass(frozen=True, eq=False)
class Subjects:
    """What an encoder reads."""

    x: Tensor

    def take(self, rows: Integers) -> Self:
        return replace(self, x=self.x[torch.from_numpy(rows)])

    def to(self, target: torch.device | torch.dtype) -> Self:
        moved = {name: part.to(target) for name, part in vars(self).items() if isinstance(part, Tensor)}
        return replace(self, **moved)


@dataclass(frozen=True, eq=False)
class LinkedSubjects(Subjects):
    """The subjects at `rows` of a graph. All the others are there to be their neighbours.

    `inputs` is the first convolution's A X beside X, which never changes. Those that `are_new` also hear
    from the training subjects, who come first among the columns that are gathered.
    """

    rows: Integers
    inputs: Tensor
    for_all: Gather
    for_rows: Gather
    are_new: bool

    def take(self, rows: Integers) -> Self:
        in_graph = self.rows[rows]
        own_pairs = self.for_all.pairs[(2 * in_graph[:, None] + [0, 1]).ravel()]
        return replace(self, x=self.x[rows], rows=in_graph, for_rows=Gather(own_pairs))

    def for_layers(self, count: int) -> tuple[Tensor, list[Gather]]:
        """The first convolution's inputs, and what each later one gathers. The last is for `rows` alone."""
        if count == 1:
            return self.inputs[self.rows], []
        return self.inputs, [self.for_all] * (count - 2) + [self.for_rows]


def lone_subjects(values: Floats) -> Subjects:
    return Subjects(torch.tensor(values, dtype=torch.float32))


def graph_subjects(graph: NeighbourGraph, new_values: Floats | None = None) -> LinkedSubjects:
    """The training subjects, or else new ones, who hear from training subjects and never the reverse."""
    are_new = new_values is not None
    values = graph.points if new_values is None else new_values
    links = graph.training_links() if new_values is None else graph.links(new_values)
    n = len(values)
    first_own = len(graph.points) if are_new else 0
    own = sparse.eye_array(n, first_own + n, k=first_own, format="csr")
    to_training = links.to_training.copy()
    to_training.resize(own.shape)
    adjacency = to_training + sparse.diags_array(links.to_self, shape=(n, n)) @ own
    pairs = sparse.vstack((adjacency, own), format="csr")[np.arange(2 * n).reshape(2, n).T.ravel()]
    gather = Gather(pairs)
    neighbourhood = links.to_training @ graph.points + links.to_self[:, None] * values
    inputs = torch.from_numpy(np.concatenate((neighbourhood, values), axis=1, dtype=np.float32))
    return LinkedSubjects(lone_subjects(values).x, np.arange(n), inputs, gather, gather, are_new)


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
        self.first = nn.Linear(*pairs[0])
        self.convolutions = nn.ModuleList(graph_convolution(*pair) for pair in pairs[1:])
        self.roots = nn.ModuleList(nn.Linear(*pair, bias=False) for pair in pairs if root_weight)
        self.heard: list[Tensor] = []
        self.dropout = SlidingDropout(dropout)

    def layer_parameters(self) -> list[tuple[list[Tensor], Tensor]]:
        """Each layer's weights, on the neighbourhood and then on any root, and its bias."""
        layers = [(self.first.weight, self.first.bias), *((each.lin.weight, each.bias) for each in self.convolutions)]
        roots = [[root.weight] for root in self.roots] or [[]] * len(layers)
        return [([weight, *root], bias) for (weight, bias), root in zip(layers, roots, strict=True)]

    def forward(self, subjects: LinkedSubjects) -> Tensor:
        *_, hidden = self._hidden_layers(subjects)
        return hidden

    def remember(self, training: LinkedSubjects) -> None:
        """Keep what new subjects will hear from the training subjects, so that no prediction works it out again."""
        self.heard = list(itertools.islice(self._hidden_layers(training), len(self.convolutions)))

    def _hidden_layers(self, subjects: LinkedSubjects) -> Iterator[Tensor]:
        first, *later = self.layer_parameters()
        inputs, gathers = subjects.for_layers(1 + len(later))
        hidden = self._convolved(inputs, *first)
        yield hidden
        for depth, (gather, parameters) in enumerate(zip(gathers, later, strict=True)):
            everyone = torch.cat((self.heard[depth], hidden)) if subjects.are_new else hidden
            hidden = self._convolved(gather(everyone), *parameters)
            yield hidden

    def _convolved(self, gathered: Tensor, weights: list[Tensor], bias: Tensor) -> Tensor:
        matrix = torch.cat(weights, dim=1)
        return self.dropout.after_layer(gathered[:, : matrix.shape[1]], matrix, bias)
