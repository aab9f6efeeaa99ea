"""Validation within a model's own training rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.splits import inner_splits
from survtrack.core.training import TrainingSet
from survtrack.metrics.binned_outcome import PROBABILITY_FLOOR, BinnedOutcome
from survtrack.models.base import SurvivalModel


@dataclass(frozen=True, eq=False)
class Fold:
    """`rows` are the places of `held_out` among all rows."""

    training: TrainingSet
    held_out: TrainingSet
    rows: Integers


def inner_folds(data: TrainingSet, count: int, seed: int | None) -> Iterator[Fold]:
    """Selectors choose their columns afresh in each."""
    for split in inner_splits(data.outcome, data.groups, count, seed):
        whole = replace(data, features=data.reselect(split.train)) if data.reselect else data
        yield Fold(whole[split.train], whole[split.test], split.test)


def curve_loss(model: SurvivalModel, held_out: TrainingSet, grid: Floats) -> float:
    """Minus the mean log-likelihood of the held-out outcomes, on a coarse `grid` of times."""
    binned = BinnedOutcome.of(held_out.outcome, grid, held_out.weights)
    chances = binned.probabilities(model.curves(held_out.features, grid))
    return -float(np.average(np.log(np.maximum(chances, PROBABILITY_FLOOR)), weights=held_out.weights))
