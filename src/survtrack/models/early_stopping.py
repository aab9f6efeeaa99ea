"""Models that grow in stages, and stop where cross-validation within their training rows stops improving."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveInt

from survtrack.core.arrays import Floats, Integers
from survtrack.core.splits import independent_events, k_fold
from survtrack.core.training import Features, TrainingSet
from survtrack.models.adapter import CurveAdapter
from survtrack.models.base import Records, SurvivalModel

# After each stage of growth: the held-out rows' loss, and what was predicted for them.
Stages = Iterator[tuple[float, Any]]


@dataclass(frozen=True, eq=False)
class Fold:
    """`rows` are the places of `held_out` among all rows."""

    training: TrainingSet
    held_out: TrainingSet
    rows: Integers


def inner_folds(data: TrainingSet, count: int, seed: int | None) -> Iterator[Fold]:
    """Selectors choose their columns afresh in each. There are none if fewer than two groups have an event."""
    count = min(count, independent_events(data.outcome, data.groups))
    for split in k_fold(data.outcome, data.groups, count, seed or 0) if count > 1 else ():
        whole = replace(data, features=data.reselect(split.train)) if data.reselect else data
        yield Fold(whole[split.train], whole[split.test], split.test)


def grow_in_step(runs: Sequence[Stages], patience: int) -> tuple[Floats, list[Any]]:
    """The mean loss at each stage up to `patience` past the best, and each run's predictions at the best."""
    losses: list[float] = []
    kept: list[Any] = []
    best = 0
    for stage in zip(*runs, strict=False):
        losses.append(sum(loss for loss, _ in stage) / len(stage))
        if not kept or losses[-1] < losses[best]:
            best, kept = len(losses) - 1, [predicted for _, predicted in stage]
        elif len(losses) > best + patience:
            break
    return np.array(losses), kept


class StagedScorer(SurvivalModel):
    """Gives a score alone. The folds that choose its number of stages also give the scores that its curves need.

    A family writes `_stages`, `_fit_stages` and `_risk`. Risks must have one origin and unit in every fit.
    """

    cv_folds: Annotated[int, Field(ge=2)] = 5
    patience: PositiveInt = 4

    def _stages(self, training: TrainingSet, held_out: TrainingSet) -> Stages:
        raise NotImplementedError

    def _fit_stages(self, data: TrainingSet, count: int) -> None:
        raise NotImplementedError

    def records(self) -> Records:
        return {"early_stopping": {"stage": np.arange(1, len(self.losses_) + 1), "loss": self.losses_}}

    def _fit(self, data: TrainingSet) -> None:
        folds = [
            fold for fold in inner_folds(data, self.cv_folds, self.random_state) if fold.training.features.names.size
        ]
        self.losses_, risks = grow_in_step(
            [self._stages(fold.training, fold.held_out) for fold in folds], self.patience
        )
        self._fit_stages(data, 1 + int(self.losses_.argmin()) if folds else 1)
        held_out = np.zeros(len(data))
        for fold, risk in zip(folds, risks, strict=True):
            held_out[fold.rows] = risk
        self.adapter_ = CurveAdapter(held_out, data)

    def _survival(self, features: Features, times: Floats) -> Floats:
        return self.adapter_.survival(self._risk(features), times)
