"""Selection by a survival forest's out-of-bag permutation importance."""

from collections.abc import Mapping
from typing import ClassVar

from pydantic import NonNegativeFloat, PositiveInt

from survtrack.core.arrays import Flags
from survtrack.core.space import Dimension
from survtrack.core.stored import Stored
from survtrack.core.tables import Records, TableSpec
from survtrack.core.training import TrainingSet
from survtrack.models.forest.forests import RandomSurvivalForest
from survtrack.models.forms import OutOfBagImportance
from survtrack.selection.base import Selector

VIMP = TableSpec("vimp", ["feature", "importance"], per_subject=False)


class ForestSelector(Selector):
    n_estimators: PositiveInt = 500
    min_samples_leaf: PositiveInt = 5

    def _importance(self, data: TrainingSet, seed: int | None) -> OutOfBagImportance:
        forest = RandomSurvivalForest(
            n_estimators=self.n_estimators, min_samples_leaf=self.min_samples_leaf, random_state=seed
        )
        return forest.fit_prepared(data).oob_importance(data)


class ForestImportance(ForestSelector):
    """Keeps features whose permutation importance in a survival forest is above a threshold.

    The importance is the mean fall in a tree's out-of-bag C.
    """

    search_space: ClassVar[Mapping[str, Dimension]] = {"threshold": [0.0001, 0.0003, 0.001, 0.003, 0.01]}

    threshold: NonNegativeFloat = 0.0003

    stored = Stored(optional=["names_", "importance_"])

    def _choose(self, data: TrainingSet, candidates: Flags) -> Flags:
        own = data.select(candidates)
        self.names_ = own.features.names
        self.importance_ = self._remembered(own, {"threshold"}, lambda: self._importance(own, self.random_state).raw)
        return self.importance_ > self.threshold

    def records(self) -> Records:
        return VIMP.record(feature=self.names_, importance=self.importance_)
