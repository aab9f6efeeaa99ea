"""One level of a cascade of forests."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.stored import Storable, Stored
from survtrack.core.training import Features, TrainingSet
from survtrack.models.forest.forests import RandomSurvivalForest

_RMST_STEPS = 32


class Level(Storable):
    """Forests on the same columns. Each sums a subject up by its survival at three `quartiles`, and its RMST.

    The RMST, as a share of the time to `end`, is the mean of the curve over even steps.
    """

    stored = Stored("forests", "times")

    def __init__(
        self, forests: Sequence[RandomSurvivalForest], data: TrainingSet, quartiles: Floats, end: float
    ) -> None:
        self.forests = [forest.fit_prepared(data) for forest in forests]
        self.times = np.append(quartiles, (np.arange(_RMST_STEPS) + 0.5) * end / _RMST_STEPS)

    def summaries(self, features: Features) -> Floats:
        """For subjects that the level was not fitted on."""
        return np.hstack([_summary(forest.survival(features, self.times)) for forest in self.forests])

    def out_of_bag(self, data: TrainingSet) -> Floats:
        """For the training rows, each from the trees that saw none of its group."""
        return np.hstack([_summary(forest.oob_survival(data, self.times)) for forest in self.forests])

    def survival(self, features: Features, times: Floats) -> Floats:
        return np.mean([forest.survival(features, times) for forest in self.forests], axis=0)

    def rmst(self, features: Features, taus: Floats) -> Floats:
        return np.mean([forest.rmst(features, taus) for forest in self.forests], axis=0)


def _summary(survival: Floats) -> Floats:
    return np.column_stack((survival[:, :-_RMST_STEPS], survival[:, -_RMST_STEPS:].mean(axis=1)))


def in_single_precision(features: Features) -> Features:
    """As trees compare them. Converting once spares every forest a copy."""
    return replace(features, values=np.ascontiguousarray(features.values, np.float32))


def extended(features: Features, summaries: Floats) -> Features:
    """`features`, then the summaries. Among many columns they are repeated, so that a split tries about one."""
    copies = max(round(len(features.names) ** 0.5 / summaries.shape[1]), 1)
    added = Features.numbered(np.tile(summaries, copies).astype(features.values.dtype))
    parts = ("values", "names", "sources", "blocks")
    values, names, sources, blocks = (np.hstack((getattr(features, at), getattr(added, at))) for at in parts)
    return Features(values, names, sources, blocks, block_names=features.block_names)
