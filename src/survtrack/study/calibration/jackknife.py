"""The spread of an estimate, from leaving out blocks of whole groups in turn."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats

from survtrack.core.arrays import Flags, Floats, Integers
from survtrack.core.splits import group_codes

_BLOCKS = 30
# A larger cohort's variance is measured on a random part that has at least this much, and then scaled.
_ENOUGH_ROWS = 4000
_ENOUGH_EVENTS = 300
_ENOUGH_GROUPS = 100


@dataclass(frozen=True, eq=False)
class Jackknife:
    """`kept` has the rows of each refit. They come from `share` of the groups."""

    kept: list[Integers]
    share: float

    @classmethod
    def of(cls, is_event: Flags, groups: Integers | None, rng: np.random.Generator) -> Self:
        codes = group_codes(len(is_event), groups)
        n_groups = int(codes.max()) + 1
        wanted = max(_ENOUGH_ROWS / len(codes), _ENOUGH_EVENTS / max(int(is_event.sum()), 1), _ENOUGH_GROUPS / n_groups)
        n_used = round(min(wanted, 1.0) * n_groups)
        place = rng.permutation(n_groups)[codes]
        rows = np.flatnonzero(place < n_used)
        block = place[rows] % _BLOCKS
        return cls([rows[block != number] for number in np.unique(block)], n_used / n_groups)

    def margin(self, refits: Floats) -> Floats:
        """Half the width of a 95% interval. `refits` has a row for each of `kept`."""
        error = np.linalg.norm(self._deviations(refits), axis=0)
        return stats.t.isf(0.025, len(self.kept) - 1) * error

    def errors(self, refits: Floats, count: int, rng: np.random.Generator) -> Floats:
        """`count` draws of a vector's estimation error, from the multivariate t that agrees with `margin`."""
        freedom = len(self.kept) - 1
        normal = rng.normal(size=(count, len(self.kept))) @ self._deviations(refits)
        return normal / np.sqrt(rng.chisquare(freedom, (count, 1)) / freedom)

    def _deviations(self, refits: Floats) -> Floats:
        """Scaled so that their squares add up to the whole cohort's variance."""
        blocks = len(self.kept)
        return (refits - refits.mean(axis=0)) * np.sqrt(self.share * (blocks - 1) / blocks)
