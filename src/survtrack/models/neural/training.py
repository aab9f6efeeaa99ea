"""A lean Lightning Trainer with early stopping, shared by every network."""

import itertools
import logging
import math
import multiprocessing
import os
import re
import signal
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins.environments import LightningEnvironment
from torch import Tensor

from survtrack.core.errors import InputError

_idle_trainers: dict[str, pl.Trainer] = {}


class Learner(pl.LightningModule):
    """A module that keeps the weights of its best validation loss. A subclass gives the two losses."""

    def __init__(self, learning_rate: float, weight_decay: float, patience: int) -> None:
        super().__init__()
        self.learning_rate, self.weight_decay = learning_rate, weight_decay
        self.patience = patience
        self.best_loss, self.best_epoch = math.inf, 0
        self.best_state: dict[str, Tensor] = {}

    def validation_loss(self) -> Tensor:
        raise NotImplementedError

    def configure_optimizers(self) -> torch.optim.Optimizer:
        """Only weight matrices decay: biases and leaves would be pulled away from the mean."""
        named = list(self.named_parameters())
        groups = [
            {"params": [p for n, p in named if n.endswith("weight")], "weight_decay": self.weight_decay},
            {"params": [p for n, p in named if not n.endswith("weight")], "weight_decay": 0.0},
        ]
        return torch.optim.Adam(groups, lr=self.learning_rate, fused=True)

    def validate(self, epoch: int) -> None:
        """A subclass calls this itself: Lightning's validation loop would cost more than the training."""
        self.eval()
        with torch.no_grad():
            loss = self.validation_loss().item()
        self.train()
        if loss < self.best_loss:
            self.best_loss, self.best_epoch = loss, epoch
            self.best_state = {name: value.clone() for name, value in self.state_dict().items()}
        elif epoch - self.best_epoch >= self.patience:
            self.trainer.should_stop = True

    def on_train_end(self) -> None:
        if not self.best_state:
            raise ArithmeticError("The network's loss was never finite. Try a lower learning_rate.")
        self.load_state_dict(self.best_state)


def train(learner: Learner, batches: Iterable[Any], max_steps: int, device: str = "cpu") -> None:
    """Lightning moves the learner's parameters and buffers to `device`, and back to the CPU at the end."""
    with _quietly(), _interruptible():
        _new_trainer(device, max_steps).fit(learner, batches)


def train_until_stopped(learner: Learner, device: str) -> None:
    """For a learner that steps its own optimiser and sets `should_stop`.

    Such a fit leaves no count behind in its Trainer, which takes longer to build than a short fit and so is kept.
    """
    with _quietly(), _interruptible():
        trainer = _idle_trainers.pop(device, None) or _new_trainer(device, max_steps=1)
        trainer.should_stop = False
        trainer.fit(learner, itertools.count())
        _idle_trainers[device] = trainer


def _new_trainer(device: str, max_steps: int) -> pl.Trainer:
    return pl.Trainer(
        accelerator=device,
        devices=[own_card()] if device == "cuda" else 1,
        max_steps=max_steps,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        num_sanity_val_steps=0,
        # Otherwise Lightning reads SLURM's variables and expects one process a task.
        plugins=[LightningEnvironment()],
    )


@contextmanager
def seeded(seed: int, device: str = "cpu") -> Iterator[None]:
    """Seed torch and hold it to one thread, on which sums are repeatable. The caller's state is put back."""
    threads, cards = torch.get_num_threads(), [own_card()] if device == "cuda" else []
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=cards):
            torch.default_generator.manual_seed(seed)
            # Each GPU has a generator of its own.
            for card in cards:
                with torch.cuda.device(card):
                    torch.cuda.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)


def own_card() -> int:
    """Worker processes take the GPUs in turn, by the number in their names, or else by their process id."""
    if not torch.cuda.is_available():
        raise InputError("device=cuda was asked for, but torch finds no GPU. Use device=cpu.")
    if multiprocessing.parent_process() is None:
        return torch.cuda.current_device()
    numbers = re.findall(r"\d+", multiprocessing.current_process().name)
    return (int(numbers[-1]) if numbers else os.getpid()) % torch.cuda.device_count()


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
