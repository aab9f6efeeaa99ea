"""A multilayer perceptron, trained on the likelihood of the classes still possible for each subject."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from survtrack.core.arrays import Flags, Floats
from survtrack.models.lightning.module import SurvivalData, SurvivalModule

_ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh}


def perceptron(sizes: Sequence[int], activation: str, dropout: float, shares: Floats) -> nn.Sequential:
    """Its outputs are the classes' logits, which start near those of `shares`."""
    layers: list[nn.Module] = []
    for pair in itertools.pairwise(sizes):
        layers += [nn.Linear(*pair), _ACTIVATIONS[activation](), nn.Dropout(dropout)]
    output = nn.Linear(sizes[-1], len(shares))
    output.bias.data = torch.tensor(np.log(np.maximum(shares, 1e-3)), dtype=torch.float32)
    return nn.Sequential(*layers, output)


def class_losses(logits: Tensor, log_possible: Tensor, log_entered: Tensor | None = None) -> Tensor:
    """-log sum(p possible) / sum(p entered) for each subject. For a known class, this is the cross-entropy."""
    return (logits if log_entered is None else logits + log_entered).logsumexp(1) - (logits + log_possible).logsumexp(1)


class ClassBatch(NamedTuple):
    """`log_possible` and `log_entered` are (subjects, classes). The second is None without delayed entry."""

    x: Tensor
    weights: Tensor
    log_possible: Tensor
    log_entered: Tensor | None

    def to(self, device: torch.device) -> ClassBatch:
        return ClassBatch(*(None if part is None else part.to(device) for part in self))

    def split(self, count: int) -> Iterator[ClassBatch]:
        """Shuffled afresh."""
        order = torch.randperm(len(self.x))
        pieces = [[None] * count if part is None else part[order].tensor_split(count) for part in self]
        return map(ClassBatch, *pieces, strict=True)


def class_data(
    x: Floats, evidence: tuple[Floats, Floats | None], weights: Floats, is_validation: Flags, n_batches: int
) -> SurvivalData:
    def batch_of(rows: Flags) -> ClassBatch:
        logs = [None if chances is None else _tensor(chances[rows]).log() for chances in evidence]
        return ClassBatch(_tensor(x[rows]), _tensor(weights[rows] / weights[rows].mean()), *logs)

    return SurvivalData(batch_of(~is_validation), batch_of(is_validation), n_batches)


class ANNModule(SurvivalModule):
    """A multilayer perceptron whose outputs are the logits of the survival classes.

    Args:
        n_features: The number of prepared columns.
        class_shares: Each class's share of the cohort, at which the outputs start.
        hidden_layer_sizes: The width of each hidden layer.
        activation: `relu` or `tanh`.
        dropout: The share of hidden values that are dropped in training.
        learning_rate: Adam's.
        weight_decay: On the weight matrices alone.

    Example:
        >>> module, data = st.make_model("ann", cuts=[365, 1825]).to_lightning(X, y)
        >>> module(data.validation.x[:1]).shape
        torch.Size([1, 3])
    """

    def __init__(
        self,
        n_features: int,
        class_shares: Sequence[float],
        hidden_layer_sizes: Sequence[int] = (64, 32, 16),
        activation: str = "relu",
        dropout: float = 0.2,
        learning_rate: float = 0.001,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(learning_rate, weight_decay)
        self.save_hyperparameters()
        self.network = perceptron([n_features, *hidden_layer_sizes], activation, dropout, np.array(class_shares))

    def forward(self, x: Tensor) -> Tensor:
        return self.network(x)

    def loss(self, batch: ClassBatch) -> Tensor:
        losses = class_losses(self.network(batch.x), batch.log_possible, batch.log_entered)
        return losses @ batch.weights / len(batch.weights)


def _tensor(values: Floats) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)
