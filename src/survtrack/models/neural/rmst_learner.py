"""An encoder and a head, and their training on all subjects at once."""

from typing import Any

import torch
from torch import Tensor, nn

from survtrack.core.arrays import Flags, Floats
from survtrack.models.neural.encoders import Subjects
from survtrack.models.neural.training import Learner, train_until_stopped

_CHECK_EVERY = 5


class CurveNetwork(nn.Module):
    def __init__(self, encoder: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    def forward(self, subjects: Subjects, exposure: Tensor) -> Tensor:
        return self.head(self.encoder(subjects), exposure)


class RMSTLearner(Learner):
    """Validation subjects are in the graph, but their outcomes are not in the loss.

    One of Lightning's batches is all the epochs between two validations, since its work for each batch would
    otherwise match the network's own.
    """

    def __init__(
        self,
        network: CurveNetwork,
        subjects: Subjects,
        loss: nn.Module,
        weights: Floats,
        is_validation: Flags,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.automatic_optimization = False
        self.network, self.subjects, self.loss = network, subjects, loss
        # With no validation subjects, it trains to the end.
        self.stops_early = bool(is_validation.any())
        self.training_weights, self.validation_weights = (
            nn.Buffer(torch.tensor(weights * rows / (weights @ rows), dtype=torch.float32), persistent=False)
            for rows in (~is_validation, is_validation | (not self.stops_early))
        )
        self.epochs = self.max_epochs = 0

    def run(self, max_epochs: int, device: str) -> None:
        self.max_epochs = max_epochs
        train_until_stopped(self, device)

    def on_train_start(self) -> None:
        self.subjects = self.subjects.to(self.device)

    def training_step(self, _batch: int) -> None:
        optimizer = self.optimizers(use_pl_optimizer=False)
        for _ in range(min(_CHECK_EVERY, self.max_epochs - self.epochs)):
            optimizer.zero_grad()
            (self._losses() @ self.training_weights).backward()
            optimizer.step()
            self.epochs += 1
        is_last = self.epochs == self.max_epochs
        if self.stops_early or is_last:
            self.validate(self.epochs)
        self.trainer.should_stop |= is_last

    def validation_loss(self) -> Tensor:
        return self._losses() @ self.validation_weights

    def _losses(self) -> Tensor:
        return self.loss(self.network.head, self.network.encoder(self.subjects))
