"""Screens by the generalised score test. Clinical columns are in the null model."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, PositiveInt

from survtrack.core.arrays import Flags, Floats
from survtrack.core.outcome import Outcome
from survtrack.core.training import TrainingSet
from survtrack.selection.base import Selector
from survtrack.stats.screens.score_test import forward_screen, score_tests
from survtrack.stats.screens.sieve import Link, Sieve


class _SieveScreen(Selector):
    screens_each_block: ClassVar[bool] = True

    link: Link = "hazards"

    def refusal(self, y: Outcome) -> str | None:
        return "delayed entry with link=odds" if self.link == "odds" and y.entry is not None else None

    def _parts(self, data: TrainingSet, candidates: Flags) -> tuple[Sieve, Floats, Floats]:
        values = data.features.bounded()
        return Sieve(data.outcome, data.weights, self.link), values[:, ~candidates], values.compress(candidates, 1)


class ScoreTestScreen(_SieveScreen):
    """Keeps the columns whose generalised score test has a p-value below a threshold."""

    p_value: Annotated[float, Field(gt=0, le=1)] = 0.02
    nonlinear: bool = False
    max_features: PositiveInt | None = None

    def p_values(self, data: TrainingSet, candidates: Flags) -> Floats:
        sieve, clinical, x = self._parts(data, candidates)
        return score_tests(sieve.fit(clinical), x, self.nonlinear, data.groups).p_values

    def _choose(self, data: TrainingSet, candidates: Flags) -> Flags:
        p = self.p_values(data, candidates)
        kept = p <= self.p_value
        kept[np.argsort(p, kind="stable")[self.max_features or len(p) :]] = False
        return kept


class ForwardScreen(_SieveScreen):
    """Adds columns one at a time by the nonlinear score test, until the best of the rest could be noise."""

    max_features: PositiveInt = 30

    def _choose(self, data: TrainingSet, candidates: Flags) -> Flags:
        def choose() -> np.ndarray:
            return forward_screen(*self._parts(data, candidates), self.max_features, data.groups)

        return np.isin(np.arange(candidates.sum()), self._remembered(data, set(), choose))
