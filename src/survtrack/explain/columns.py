"""The columns that a model really sees, gathered under the user's own names."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from survtrack.compose.pipeline import Pipeline
from survtrack.core.arrays import Array, Flags, Floats, Integers
from survtrack.core.training import Features
from survtrack.models.base import SurvivalModel
from survtrack.models.cox.linear import ProportionalHazards

OMICS, OTHERS = "(all omics columns)", "(all other columns)"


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
        moved, is_used = np.moveaxis(values, axis, 0), self.unit >= 0
        sums = np.zeros((len(self.names), *moved.shape[1:]))
        np.add.at(sums, self.unit[is_used], moved[is_used])
        return np.moveaxis(sums, 0, axis)


def final_step(model: SurvivalModel, X: Any) -> tuple[SurvivalModel, Features]:
    """The model past any preparation and selection, and the columns of `X` that reach it."""
    features = model.prepare(X)
    if isinstance(model, Pipeline) and model.marginal_ is None:
        return model.model_, model.selected(features)
    return model, features


def units_to_vary(model: SurvivalModel, features: Features, most: int) -> Units:
    """The user's columns, less any that the model plainly ignores. Past `most` of them, the omics go as one."""
    is_used = np.full(len(features.sources), model.marginal_ is None)
    if isinstance(model, ProportionalHazards) and is_used.any():
        is_used = np.isin(features.sources, features.sources[model.coef_ != 0])
    units = Units.of(features.sources, is_used)
    return (
        units if len(units.names) <= most else Units.of(np.where(features.is_omics, OMICS, features.sources), is_used)
    )
