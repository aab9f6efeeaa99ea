"""Training in Lightning's own Trainer, with its early stopping, checkpoints and logging."""

import logging
import math
import signal
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.environments import LightningEnvironment

from survtrack.models.lightning.devices import own_card
from survtrack.models.lightning.module import TRAINING_LOSS, VALIDATION_LOSS, SurvivalData, SurvivalModule
from survtrack.models.lightning.schedule import History, Schedule


class MemoryLogger(Logger):
    """A task writes nothing, so its metrics go back with its result, and the study's own process logs them."""

    name = "memory"
    version = 0

    def __init__(self) -> None:
        super().__init__()
        self.by_epoch: dict[int, dict[str, float]] = defaultdict(dict)

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self.by_epoch[int(metrics["epoch"]) + 1].update(metrics)

    def log_hyperparams(self, *_args: object, **_kwargs: object) -> None:
        """The study logs them."""


def train(module: SurvivalModule, data: SurvivalData, schedule: Schedule) -> History:
    """Leaves the module on the processor, with the weights of its best validation loss."""
    has_validation = data.validation is not None
    logger = MemoryLogger()
    if schedule.device == "cuda":
        # Otherwise each batch would be sent again at every step.
        data = data.to(torch.device("cuda", own_card()))
    with tempfile.TemporaryDirectory() as folder:
        best = ModelCheckpoint(folder, monitor=VALIDATION_LOSS, save_weights_only=True, save_on_train_epoch_end=False)
        stopping = EarlyStopping(
            VALIDATION_LOSS,
            min_delta=schedule.least_gain,
            patience=schedule.checks_of_patience,
            check_finite=False,
            check_on_train_epoch_end=False,
        )
        settings = {"callbacks": [stopping, best] if has_validation else [], "enable_checkpointing": has_validation}
        with quiet_trainer(schedule, has_validation, logger=logger, **settings) as trainer:
            trainer.fit(module, datamodule=data)
        history = History(epochs_run=trainer.current_epoch)
        for epoch, losses in logger.by_epoch.items():
            if epoch % schedule.check_every == 0:
                history.add(epoch, losses[TRAINING_LOSS], losses.get(VALIDATION_LOSS, math.nan))
        history.require_finite(has_validation)
        if has_validation:
            module.load_state_dict(torch.load(best.best_model_path, weights_only=True)["state_dict"])
    return history


@contextmanager
def quiet_trainer(schedule: Schedule, has_validation: bool, **settings: Any) -> Iterator[pl.Trainer]:
    """One that prints nothing, and lets Ctrl-C through."""
    with _quietly(), _interruptible():
        yield pl.Trainer(
            accelerator=schedule.device,
            devices=[own_card()] if schedule.device == "cuda" else 1,
            max_epochs=schedule.max_epochs,
            check_val_every_n_epoch=schedule.check_every,
            limit_val_batches=1.0 if has_validation else 0,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
            # Otherwise Lightning reads SLURM's variables and expects one process a task.
            plugins=[LightningEnvironment()],
            **settings,
        )


@contextmanager
def _interruptible() -> Iterator[None]:
    """Lightning answers Ctrl-C and SIGTERM by exiting, and leaves Ctrl-C ignored. The caller should decide."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    except SystemExit:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        raise KeyboardInterrupt from None


@contextmanager
def _quietly() -> Iterator[None]:
    logger = logging.getLogger("pytorch_lightning")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
