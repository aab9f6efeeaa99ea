"""How long a network trains, and what came of it. This loads without torch."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from survtrack.core.arrays import Array


@dataclass(frozen=True)
class Schedule:
    """The validation loss is checked every `check_every` epochs, until it has not fallen for `patience` of them.

    A fall counts once it is more than `least_gain`.
    """

    max_epochs: int
    patience: int
    check_every: int
    device: Literal["cpu", "cuda"]
    least_gain: float = 0.0

    @property
    def checks_of_patience(self) -> int:
        return math.ceil(self.patience / self.check_every)


@dataclass
class History:
    """The losses at each epoch that was checked. Without validation rows, their loss is NaN."""

    epochs_run: int = 0
    epochs: list[int] = field(default_factory=list)
    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)

    def add(self, epoch: int, training: float, validation: float) -> None:
        self.epochs.append(epoch)
        self.training.append(training)
        self.validation.append(validation)

    @property
    def best_epoch(self) -> int:
        return self.epochs[int(np.nanargmin(self.validation))]

    def columns(self) -> dict[str, Array]:
        return {
            "epoch": np.array(self.epochs),
            "training": np.array(self.training),
            "validation": np.array(self.validation),
        }

    def require_finite(self, has_validation: bool) -> None:
        if not np.isfinite(self.validation if has_validation else self.training[-1:]).any():
            raise ArithmeticError("The network's loss was never finite. Try a lower learning_rate.")
