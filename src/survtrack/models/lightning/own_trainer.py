"""Training a user's LightningModule, which knows nothing of ours, in Lightning's Trainer."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.utilities.model_helpers import is_overridden
from torch import Tensor

from survtrack.core.arrays import Array, Flags
from survtrack.core.errors import InputError
from survtrack.models.lightning.module import Batches
from survtrack.models.lightning.schedule import History, Schedule
from survtrack.models.lightning.trainer import quiet_trainer


class Rows:
    """A batch has some rows of each of `columns`."""

    def __init__(self, columns: Sequence[Array], is_event: Flags, is_validation: Flags, batch_size: int) -> None:
        tensors = [torch.tensor(column.copy()) for column in columns]
        self.columns = [each.float() if each.is_floating_point() else each for each in tensors]
        self.is_event = torch.tensor(is_event.copy())
        self.is_validation = torch.tensor(is_validation)
        self.batch_size = batch_size

    def training(self) -> Batches:
        rows = (~self.is_validation).nonzero()[:, 0]
        return Batches(self._count(rows), lambda: self._dealt(rows[torch.randperm(len(rows))]))

    def validation(self) -> Batches | None:
        rows = self.is_validation.nonzero()[:, 0]
        return Batches(self._count(rows), lambda: self._dealt(rows)) if self.is_event[rows].any() else None

    def _count(self, rows: Tensor) -> int:
        return math.ceil(len(rows) / self.batch_size)

    def _dealt(self, rows: Tensor) -> Iterator[tuple[Tensor, ...]]:
        """Events are dealt first, since many a loss is undefined for a batch that has none."""
        count = self._count(rows)
        events_first = torch.cat((rows[self.is_event[rows]], rows[~self.is_event[rows]]))
        for first in range(count):
            yield tuple(column[events_first[first::count]] for column in self.columns)


class _Watcher(pl.Callback):
    """Notes each epoch's losses, keeps the best weights in memory, and stops when patience runs out."""

    def __init__(self, monitor: str | None, patience: int) -> None:
        self.monitor = monitor
        self.patience = patience
        self.history = History()
        self.losses: list[float] = []
        self.best_loss = math.inf
        self.best_epoch = 0
        self.best_weights: dict[str, Tensor] = {}

    def on_train_batch_end(self, _trainer: Any, _module: Any, outputs: Any, *_batch: Any) -> None:
        if outputs and "loss" in outputs:
            self.losses.append(float(outputs["loss"]))

    def on_train_epoch_end(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        if self.monitor and self.monitor not in trainer.callback_metrics:
            raise InputError(f"validation_step must call self.log({self.monitor!r}, loss), for early stopping.")
        epoch = trainer.current_epoch + 1
        validation = float(trainer.callback_metrics[self.monitor]) if self.monitor else math.nan
        self.history.add(epoch, sum(self.losses) / len(self.losses) if self.losses else math.nan, validation)
        self.losses = []
        if validation < self.best_loss:
            self.best_loss = validation
            self.best_epoch = epoch
            self.best_weights = {name: values.clone() for name, values in module.state_dict().items()}
        elif self.monitor and epoch >= self.best_epoch + self.patience:
            trainer.should_stop = True


def validates(module: Any) -> bool:
    if not isinstance(module, pl.LightningModule):
        raise InputError(f"`build` gave a {type(module).__name__}. Derive it from pytorch_lightning.LightningModule.")
    return is_overridden("validation_step", module)


def train(module: pl.LightningModule, rows: Rows, schedule: Schedule, monitor: str) -> History:
    """Leaves the module with the weights of its best validation loss."""
    validation = rows.validation()
    watcher = _Watcher(monitor if validation else None, schedule.patience)
    with quiet_trainer(
        schedule, bool(validation), callbacks=[watcher], logger=False, enable_checkpointing=False
    ) as run:
        run.fit(module, rows.training(), validation)
    if watcher.best_weights:
        module.load_state_dict(watcher.best_weights)
    if not all(values.isfinite().all() for values in module.parameters()):
        raise ArithmeticError("The network's weights are not finite. Check its loss, or try a lower learning rate.")
    return watcher.history
