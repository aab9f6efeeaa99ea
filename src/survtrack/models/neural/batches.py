"""The rows that each step of training reads."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from survtrack.core.arrays import Integers
from survtrack.core.splits import Split
from survtrack.core.training import TrainingSet
from survtrack.models.lightning.module import SurvivalData
from survtrack.models.neural.curves import as_tensor
from survtrack.models.neural.encoders import Subjects

# A step on fewer rows than this is no quicker.
_LEAST_ROWS = 250
# Adam's momentum spans about ten steps, so over this many shares it still follows the gradient of all rows.
_MOST_SHARES = 5

# Gives the loss of some of the training rows.
LossOfRows = Callable[[Integers], nn.Module]


@dataclass(frozen=True, eq=False)
class CurveBatch:
    """Some subjects, with their loss and their weights. These add up to 1, or for shares to 1 on average."""

    subjects: Subjects
    losses: nn.Module
    weights: Tensor

    def to(self, device: torch.device) -> Self:
        if self.weights.device == device:
            return self
        # Other fits share the loss, and a module moves in place.
        losses = copy.deepcopy(self.losses).to(device)
        return type(self)(self.subjects.to(device), losses, self.weights.to(device))


class BatchesInTurn:
    """The training rows in a few like parts. Each epoch is one step, on the next of them."""

    def __init__(self, batches: Sequence[CurveBatch]) -> None:
        self.batches = batches
        self.steps_taken = 0

    def to(self, device: torch.device) -> BatchesInTurn:
        return BatchesInTurn([batch.to(device) for batch in self.batches])

    def split(self, _count: int) -> Iterator[CurveBatch]:
        batch = self.batches[self.steps_taken % len(self.batches)]
        self.steps_taken += 1
        yield batch


def curve_data(data: TrainingSet, subjects: Subjects, loss_of: LossOfRows, split: Split) -> SurvivalData:
    """In a graph, the subjects of the validation rows are neighbours too, but no step reads their outcomes."""
    shares = dealt(data, split.train)
    mean_total = data.weights[split.train].sum() / len(shares)

    def batch_of(rows: Integers, total: float) -> CurveBatch:
        return CurveBatch(subjects.take(rows), loss_of(rows), as_tensor(data.weights[rows] / total))

    validation = batch_of(split.test, data.weights[split.test].sum()) if len(split.test) else None
    return SurvivalData(BatchesInTurn([batch_of(rows, mean_total) for rows in shares]), validation)


def dealt(data: TrainingSet, rows: Integers) -> list[Integers]:
    """Dealt like cards, in order of outcome, so that every share has its part of the early events and the late."""
    y = data.outcome
    count = min(max(len(rows) // _LEAST_ROWS, 1), _MOST_SHARES)
    in_order = rows[np.lexsort((y.left[rows], y.had_competing[rows], y.event[rows]))]
    return [np.sort(in_order[first::count]) for first in range(count)]
