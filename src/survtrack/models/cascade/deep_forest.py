"""The deep survival forest."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveInt, StrictInt

from survtrack.core.arrays import Floats
from survtrack.core.space import Dimension, Range
from survtrack.core.stored import Stored
from survtrack.core.tables import Records, TableSpec
from survtrack.core.training import Features, TrainingSet
from survtrack.metrics.binned_outcome import likelihood_grid
from survtrack.models.base import SurvivalModel
from survtrack.models.cascade.level import Level, extended, in_single_precision
from survtrack.models.cox.cox import Cox
from survtrack.models.early_stopping import Stages, grow_in_step
from survtrack.models.forest.forests import ExtraSurvivalTrees, RandomSurvivalForest, Share
from survtrack.models.inner_folds import Fold, curve_loss, inner_folds

_HEAD_PENALTY = 10.0

CASCADE = TableSpec("cascade", ["level", "loss", "kept"], per_subject=False)


class CascadeSettings(SurvivalModel):
    """The parameters of a deep forest. `n_estimators` counts the trees of one forest."""

    search_space: ClassVar[Mapping[str, Dimension]] = {
        "min_samples_leaf": Range(3, 30, log=True),
        "head": ["mean", "cox"],
    }
    search_shortcuts: ClassVar[Mapping[str, Any]] = {"n_estimators": 50}
    is_slow: ClassVar[bool] = True

    n_estimators: Annotated[int, Field(ge=10)] = 200
    max_features: Literal["sqrt", "log2"] | Annotated[StrictInt, Field(gt=0)] | Share | None = "sqrt"
    min_samples_leaf: PositiveInt = 8
    levels: PositiveInt | None = None
    max_levels: PositiveInt = 5
    head: Literal["mean", "cox"] = "mean"
    cv_folds: Annotated[int, Field(ge=2)] = 3


class DeepForest(CascadeSettings):
    """A cascade of random and extremely randomised survival forests.

    Each level sees the columns, and the out-of-bag summaries of the level before. Unless `levels` is set, it grows
    while whole cascades gain likelihood on held-out folds. The `head` is the mean of the last level's curves, or
    ridge Cox on its summaries.
    """

    stored = Stored("losses_", "levels_", "head_", "head_scale_")

    def settled_params(self) -> dict[str, Any]:
        return {"levels": len(self.levels_)}

    def records(self) -> Records:
        level = np.arange(1, len(self.losses_) + 1)
        return CASCADE.record(level=level, loss=self.losses_, kept=level <= len(self.levels_)) if len(level) else {}

    def _fit(self, data: TrainingSet) -> None:
        is_open = self.levels is None and self.max_levels > 1
        folds = inner_folds(data, self.cv_folds, self.random_state) if is_open else ()
        grid = likelihood_grid(data.outcome)
        runs = [self._stages(fold, grid) for fold in folds if len(fold.training.features.names)]
        depth, self.losses_, _ = grow_in_step(runs, patience=1)
        for _ in itertools.islice(self._grow(data), self.levels or depth):
            pass

    def _stages(self, fold: Fold, grid: Floats) -> Stages:
        """Out-of-bag rows cannot judge a later level: their outcomes shaped the summaries of the rows in the bag."""
        part = DeepForest(**self.get_params())
        part.substitute_ = None
        for _ in itertools.islice(part._grow(fold.training), self.max_levels):
            yield curve_loss(part, fold.held_out, grid), None

    def _grow(self, data: TrainingSet) -> Iterator[None]:
        """Adds a level at each step, and leaves the model ready to predict."""
        y = data.outcome
        rng = np.random.default_rng(self.random_state)
        times = np.quantile(y.midpoint[y.event], [0.25, 0.5, 0.75, 1], method="lower")
        shared = {name: getattr(self, name) for name in ("n_estimators", "max_features", "min_samples_leaf")}
        self.levels_: list[Level] = []
        self.head_scale_ = 1.0
        seen = data = replace(data, features=in_single_precision(data.features))
        while True:
            kinds = (RandomSurvivalForest, ExtraSurvivalTrees)
            # Pooled times would let a row's own outcome into its summaries, through the cohort's curve.
            forests = [kind(**shared, time_pieces=None, random_state=int(rng.integers(1 << 31))) for kind in kinds]
            level = Level(forests, seen, times[:-1], times[-1])
            self.levels_.append(level)
            self.head_ = self._fit_head(level.out_of_bag(seen), data) if self.head == "cox" else None
            yield
            seen = replace(data, features=extended(data.features, level.out_of_bag(seen)))

    def _fit_head(self, summaries: Floats, data: TrainingSet) -> Cox:
        self.head_scale_ = float(summaries.std(axis=0).mean()) or 1.0
        scaled = replace(data, features=Features.numbered(summaries / self.head_scale_))
        return Cox(alpha=_HEAD_PENALTY * data.weights.mean()).fit_prepared(scaled)

    def _last_step(self, features: Features) -> tuple[Level | Cox, Features]:
        """What gives the curves, and its input."""
        seen = features = in_single_precision(features)
        for level in self.levels_[:-1]:
            seen = extended(features, level.summaries(seen))
        if self.head_ is None:
            return self.levels_[-1], seen
        return self.head_, Features.numbered(self.levels_[-1].summaries(seen) / self.head_scale_)

    def _survival(self, features: Features, times: Floats) -> Floats:
        step, seen = self._last_step(features)
        return step.survival(seen, times)

    def _rmst(self, features: Features, taus: Floats) -> Floats:
        step, seen = self._last_step(features)
        return step.rmst(seen, taus)
