"""A multilayer perceptron, trained on the likelihood of the classes still possible for each subject."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from survtrack.core.arrays import Flags, Floats
from survtrack.models.neural.training import Learner, train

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


class ClassLearner(Learner):
    """Batches are slices of tensors that are shuffled once an epoch: a DataLoader would cost more than the network."""

    def __init__(
        self,
        network: nn.Module,
        x: Floats,
        evidence: tuple[Floats, Floats | None],
        weights: Floats,
        is_validation: Flags,
        n_batches: int,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.network, self.n_batches = network, n_batches
        self.training_rows, self.validation_rows = (
            [_tensor(x[rows]), _tensor(weights[rows] / weights[rows].mean())]
            + [_tensor(chance[rows]).log() for chance in evidence if chance is not None]
            for rows in (~is_validation, is_validation)
        )
        self.training_losses: list[float] = []
        self.validation_losses: list[float] = []

    def run(self, max_epochs: int, device: str) -> None:
        train(self, range(max_epochs * self.n_batches), max_epochs * self.n_batches, device)

    def on_fit_start(self) -> None:
        for rows in (self.training_rows, self.validation_rows):
            rows[:] = [column.to(self.device) for column in rows]

    def training_step(self, step: int) -> Tensor:
        if step % self.n_batches == 0:
            order = torch.randperm(len(self.training_rows[0]))
            parts = [column[order].tensor_split(self.n_batches) for column in self.training_rows]
            self.batches = list(zip(*parts, strict=True))
            self.training_losses.append(0.0)
        loss = self._loss(*self.batches[step % self.n_batches])
        self.training_losses[-1] += loss.item() / self.n_batches
        return loss

    def validation_loss(self) -> Tensor:
        loss = self._loss(*self.validation_rows)
        self.validation_losses.append(loss.item())
        return loss

    def on_train_batch_end(self, *_: Any) -> None:
        if self.global_step % self.n_batches == 0:
            self.validate(self.global_step // self.n_batches)

    def _loss(self, x: Tensor, weights: Tensor, *evidence: Tensor) -> Tensor:
        return class_losses(self.network(x), *evidence) @ weights / len(weights)


def _tensor(values: Floats) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)
