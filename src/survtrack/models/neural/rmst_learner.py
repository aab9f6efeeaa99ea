"""An encoder and a head, and their training on RMST pseudo-values."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from survtrack.core.arrays import Flags, Floats
from survtrack.models.neural.curves import CurveFamily
from survtrack.models.neural.encoders import Subjects
from survtrack.models.neural.training import Learner, train


class CurveNetwork(nn.Module):
    def __init__(self, encoder: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    def forward(self, subjects: Subjects, exposure: Tensor) -> Tensor:
        return self.head(self.encoder(subjects), exposure)


class RMSTLearner(Learner):
    """Squared error over the K times, as a share of a constant's, so that settings carry between time units.

    Each step sees all subjects. Validation subjects are in the graph, but their outcomes are not in the loss.
    """

    def __init__(
        self,
        network: CurveNetwork,
        subjects: Subjects,
        family: CurveFamily,
        targets: Floats,
        weights: Floats,
        is_validation: Flags,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.network, self.subjects = network, subjects
        self.exposure, widths = family.rmst_rule()
        spread = float(np.sqrt(targets.var(axis=0).mean())) or 1.0
        self.widths, self.targets = widths / spread, torch.tensor(targets / spread, dtype=torch.float32)
        self.training_weights, self.validation_weights = (
            torch.tensor(weights * rows / (weights @ rows), dtype=torch.float32)
            for rows in (~is_validation, is_validation)
        )

    def run(self, max_epochs: int) -> None:
        train(self, range(max_epochs), max_epochs)

    def training_step(self, _batch: int) -> Tensor:
        return self._errors() @ self.training_weights

    def validation_loss(self) -> Tensor:
        return self._errors() @ self.validation_weights

    def on_train_batch_end(self, *_: Any) -> None:
        self.check_progress(self.global_step)

    def _errors(self) -> Tensor:
        return (self.network(self.subjects, self.exposure) @ self.widths - self.targets).square().mean(dim=1)
