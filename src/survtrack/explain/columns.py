"""The columns that a model really sees, gathered under the user's own names."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from survtrack.core.arrays import Array, Flags, Floats, Integers
from survtrack.core.training import Features
from survtrack.models.base import SurvivalModel

OTHERS = "(all other columns)"


@dataclass(frozen=True, eq=False)
class Units:
    """What is explained as one thing. `unit` gives each prepared column's place in `names`, or -1 for none."""

    names: Array
    unit: Integers

    @classmethod
    def of(cls, labels: Array, is_used: Flags | None = None) -> Self:
        unit, names = pd.factorize(labels if is_used is None else pd.Series(labels).where(is_used))
        return cls(np.asarray(names, str), unit)

    def pooled(self, values: Floats, axis: int = 0) -> Floats:
        """The sums of `values` within units, along an axis of prepared columns."""
        moved = np.moveaxis(values, axis, 0)
        is_used = self.unit >= 0
        sums = np.zeros((len(self.names), *moved.shape[1:]))
        np.add.at(sums, self.unit[is_used], moved[is_used])
        return np.moveaxis(sums, 0, axis)


def final_step(model: SurvivalModel, X: Any) -> tuple[SurvivalModel, Features]:
    """The model past any preparation and selection, and the columns of `X` that reach it."""
    return model.final_step(model.prepare(X))


def units_to_vary(model: SurvivalModel, features: Features, most: int) -> Units:
    """The user's columns, less any that the model plainly ignores.

    While there are over `most`, the largest block that is left goes as one.
    """
    used_sources = features.sources[model.used_columns(features.names)]
    is_used = np.isin(features.sources, used_sources)
    labels = features.sources
    blocks = features.omics_blocks()
    for block in sorted(blocks, key=lambda name: -np.count_nonzero(blocks[name] & is_used)):
        if len(set(labels[is_used].tolist())) > most:
            labels = np.where(blocks[block], whole_block(block), labels)
    return Units.of(labels, is_used)


def whole_block(block: str) -> str:
    """What a block is called among columns, when it goes as one."""
    return f"(all {block} columns)"
