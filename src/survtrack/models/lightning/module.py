"""The base of every network, and of its data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import pytorch_lightning as pl
import torch
from torch import Tensor

TRAINING_LOSS = "training_loss"
VALIDATION_LOSS = "validation_loss"


class SurvivalModule(pl.LightningModule):
    """Logs `training_loss` and `validation_loss` once an epoch. A subclass gives the `loss` of a batch."""

    def __init__(self, learning_rate: float, weight_decay: float) -> None:
        super().__init__()
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay

    def loss(self, batch: Any) -> Tensor:
        raise NotImplementedError

    def training_step(self, batch: Any, _index: int) -> Tensor:
        loss = self.loss(batch)
        # Batches are all of a size, so each counts once in the epoch's mean.
        self.log(TRAINING_LOSS, loss, on_step=False, on_epoch=True, batch_size=1)
        return loss

    def validation_step(self, batch: Any, _index: int) -> None:
        self.log(VALIDATION_LOSS, self.loss(batch), batch_size=1)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        """Only weight matrices decay: biases and leaves would be pulled away from the mean."""
        named = list(self.named_parameters())
        matrices = [values for name, values in named if name.endswith("weight")]
        others = [values for name, values in named if not name.endswith("weight")]
        groups = [{"params": matrices, "weight_decay": self.weight_decay}, {"params": others, "weight_decay": 0.0}]
        return torch.optim.Adam(groups, lr=self.learning_rate, fused=True)


@dataclass(frozen=True)
class Batches:
    """An epoch's batches. They are slices of tensors in memory, for which a DataLoader would cost more than a step."""

    count: int
    draw: Callable[[], Iterator[Any]]

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Any]:
        # As a generator, it draws no random number until a batch is asked for.
        yield from self.draw()


class SurvivalData(pl.LightningDataModule):
    """The training rows, and those set aside for early stopping, each as one whole batch.

    A whole batch has `to(device)`, and `split(count)`, which deals it into an epoch's batches.
    """

    def __init__(self, training: Any, validation: Any | None, n_batches: int = 1) -> None:
        super().__init__()
        self.training = training
        self.validation = validation
        self.n_batches = n_batches

    def to(self, device: torch.device) -> Self:
        validation = None if self.validation is None else self.validation.to(device)
        return type(self)(self.training.to(device), validation, self.n_batches)

    def train_dataloader(self) -> Batches:
        return Batches(self.n_batches, lambda: self.training.split(self.n_batches))

    def val_dataloader(self) -> Batches:
        return Batches(1, lambda: iter([self.validation]))
