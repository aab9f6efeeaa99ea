"""A category as 0/1 columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from survtrack.core.arrays import Flags, Floats, Integers
from survtrack.core.errors import InputError
from survtrack.core.privacy import FEWEST_SUBJECTS, RARE, count_subjects
from survtrack.core.stored import Storable
from survtrack.prepare.columns import UNSEEN, label_codes, level_codes

MOST_LEVELS = 200


@dataclass(frozen=True, eq=False)
class Category(Storable):
    """Every level but the first, which is the commonest, has an indicator. The level "" is that of a missing value.

    No level describes fewer than five subjects: rarer labels form a pool, which takes new labels too if it is large
    enough to be a level. `new_label_chance` is then its share of the filled cells, and otherwise 0. What is still not a
    level is unknown, and its indicators are `unknown`: those of "", or else each level's share.
    """

    levels: list[str]
    new_label_chance: float
    unknown: Floats

    @classmethod
    def learn(cls, column: pd.Series, subjects: Integers, missing_is_a_level: bool) -> Self:
        own_codes, names = label_codes(column)
        _refuse_too_many(column, int(np.count_nonzero(np.bincount(own_codes))))
        is_rare = (count_subjects(own_codes, len(names), subjects) < FEWEST_SUBJECTS) & (names != "")
        names, place = np.unique(np.where(is_rare, RARE, names), return_inverse=True)
        codes = place[own_codes]
        rows = np.bincount(codes, minlength=len(names))
        is_level = count_subjects(codes, len(names), subjects) >= FEWEST_SUBJECTS
        is_level &= (names != "") | missing_is_a_level
        kept = np.flatnonzero(is_level)[np.argsort(-rows[is_level], kind="stable")]
        is_missing = names[kept] == ""
        unknown = is_missing.astype(float) if is_missing.any() else rows[kept] / rows[kept].sum()
        pooled = rows[is_level & (names == RARE)].sum()
        filled = max(rows[names != ""].sum(), 1)
        return cls(names[kept].tolist(), float(pooled / filled), unknown[1:])

    @property
    def labels(self) -> list[str]:
        """The levels that are the user's own."""
        return [level for level in self.levels if level not in ("", RARE)]

    @property
    def has_pool(self) -> bool:
        return RARE in self.levels

    def indicators(self, column: pd.Series) -> tuple[Floats, Flags]:
        """(n, levels - 1), and which rows are unknown."""
        codes = level_codes(column, self.levels)
        if self.has_pool:
            codes[codes == UNSEEN] = self.levels.index(RARE)
        by_code = np.vstack((np.eye(len(self.levels))[:, 1:], self.unknown))
        is_unknown = codes < 0
        return by_code[np.where(is_unknown, -1, codes)], is_unknown

    def is_new(self, column: pd.Series) -> Flags:
        return level_codes(column, self.levels) == UNSEEN


def _refuse_too_many(column: pd.Series, count: int) -> None:
    if count > MOST_LEVELS:
        raise InputError(
            f"Column {column.name!r} has {count} different texts, and a category may have {MOST_LEVELS}. "
            "Drop it, or merge its levels."
        )
