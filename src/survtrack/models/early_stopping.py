"""Models that grow in stages, and stop where cross-validation within their training rows stops improving."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveInt

from survtrack.core.arrays import Floats
from survtrack.core.stored import Stored
from survtrack.core.tables import Records, TableSpec
from survtrack.core.training import Features, TrainingSet
from survtrack.models.adapter import CurveAdapter
from survtrack.models.base import SurvivalModel
from survtrack.models.inner_folds import inner_folds

# After each stage of growth: the held-out rows' loss, and for a scorer a function that gives their risks.
Stages = Iterator[tuple[float, Any]]

EARLY_STOPPING = TableSpec("early_stopping", ["stage", "loss"], per_subject=False)


def grow_in_step(runs: Sequence[Stages], patience: int | None) -> tuple[int, Floats, list[Any]]:
    """The best number of stages, the mean loss at each up to `patience` past it, and each run's predictions there.

    With no `patience`, the last stage counts as the best. With no runs, the first does.
    """
    losses: list[float] = []
    kept: list[Any] = []
    best = 1
    for stage in zip(*runs, strict=False):
        losses.append(sum(loss for loss, _ in stage) / len(stage))
        if not kept or patience is None or losses[-1] < losses[best - 1]:
            best = len(losses)
            kept = [predicted for _, predicted in stage]
        elif len(losses) >= best + patience:
            break
    return best, np.array(losses), kept


class StagedScorer(SurvivalModel):
    """Gives a score alone. The folds that choose its number of stages also give the scores that its curves need.

    A family writes `_stages`, `_fit_stages` and `_risk`. Risks must have one origin and unit in every fit.
    `stages` fixes their number instead.
    """

    cv_folds: Annotated[int, Field(ge=2)] = 5
    patience: PositiveInt = 4
    stages: PositiveInt | None = None

    stored = Stored("stages_", "losses_", "adapter_")

    def _stages(self, training: TrainingSet, held_out: TrainingSet) -> Stages:
        raise NotImplementedError

    def _fit_stages(self, data: TrainingSet, count: int) -> None:
        raise NotImplementedError

    def settled_params(self) -> dict[str, Any]:
        return {"stages": self.stages_}

    def records(self) -> Records:
        return EARLY_STOPPING.record(stage=np.arange(1, len(self.losses_) + 1), loss=self.losses_)

    def _fit(self, data: TrainingSet) -> None:
        folds = [
            fold for fold in inner_folds(data, self.cv_folds, self.random_state) if fold.training.features.names.size
        ]
        runs = [itertools.islice(self._stages(fold.training, fold.held_out), self.stages) for fold in folds]
        self.stages_, self.losses_, risks = grow_in_step(runs, None if self.stages else self.patience)
        self._fit_stages(data, self.stages_)
        held_out = np.zeros(len(data))
        for fold, risk in zip(folds, risks, strict=True):
            held_out[fold.rows] = risk()
        self.adapter_ = CurveAdapter(held_out, data)

    def _survival(self, features: Features, times: Floats) -> Floats:
        return self.adapter_.survival(self._risk(features), times)
