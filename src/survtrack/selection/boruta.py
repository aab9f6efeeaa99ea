"""Boruta (Kursa and Rudnicki): features that a forest finds more useful than shuffled copies."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PositiveInt
from scipy.special import bdtr

from survtrack.core.arrays import Flags, Integers
from survtrack.core.space import Dimension
from survtrack.core.stored import Stored
from survtrack.core.tables import Records, TableSpec
from survtrack.core.training import TrainingSet
from survtrack.selection.forest_importance import ForestSelector

REJECTED = -1
TENTATIVE = 0
CONFIRMED = 1
_FEWEST_COPIES = 5

BORUTA = TableSpec("boruta", ["feature", "decision"], per_subject=False)


class Boruta(ForestSelector):
    """Keeps features that beat the best of their shuffled copies in a forest more often than chance.

    What is undecided after `max_rounds` is tentative.
    """

    search_space: ClassVar[Mapping[str, Dimension]] = {"keep_tentative": [True, False]}
    search_shortcuts: ClassVar[Mapping[str, Any]] = {"n_estimators": 100}
    is_slow: ClassVar[bool] = True

    keep_tentative: bool = True
    max_rounds: PositiveInt = 99
    p_value: Annotated[float, Field(gt=0, lt=0.5)] = 0.01

    stored = Stored(optional=["names_", "decisions_"])

    def _choose(self, data: TrainingSet, candidates: Flags) -> Flags:
        own = data.select(candidates)
        self.names_ = own.features.names
        self.decisions_ = self._remembered(own, {"keep_tentative"}, lambda: self._decide(own))
        return self.decisions_ >= (TENTATIVE if self.keep_tentative else CONFIRMED)

    def records(self) -> Records:
        left = self.decisions_ != REJECTED
        words = np.where(self.decisions_[left] == CONFIRMED, "confirmed", "tentative")
        return BORUTA.record(feature=self.names_[left], decision=words)

    def _decide(self, data: TrainingSet) -> Integers:
        rng = np.random.default_rng(self.random_state)
        p = len(data.features.names)
        decisions = np.full(p, TENTATIVE)
        hits = np.zeros(p, np.int64)
        for rounds in range(1, self.max_rounds + 1):
            alive = np.flatnonzero(decisions != REJECTED)
            hits[alive] += self._hits(data, alive, rng)
            decisions = np.where(decisions == TENTATIVE, verdicts(hits, rounds, self.p_value), decisions)
            if TENTATIVE not in decisions:
                break
        return decisions

    def _hits(self, data: TrainingSet, alive: Integers, rng: np.random.Generator) -> Flags:
        copied = np.resize(alive, max(len(alive), _FEWEST_COPIES))
        both = data.select(np.concatenate((alive, copied)))
        values = both.features.values
        rng.permuted(values[:, len(alive) :], axis=0, out=values[:, len(alive) :])
        importance = self._importance(both, int(rng.integers(2**31))).normalised
        return importance[: len(alive)] > importance[len(alive) :].max()


def verdicts(hits: Integers, rounds: int, p_value: float) -> Integers:
    """Binomial tests of hits against a chance of one half, with Bonferroni's adjustment for every feature."""
    is_unlikely = len(hits) * bdtr(np.arange(rounds + 1), rounds, 0.5) < p_value
    return np.where(is_unlikely[rounds - hits], CONFIRMED, np.where(is_unlikely[hits], REJECTED, TENTATIVE))
