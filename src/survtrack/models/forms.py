"""What a model of a special form can offer beyond its predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from survtrack.core.arrays import Array, Flags, Floats
from survtrack.core.training import TrainingSet


@dataclass(frozen=True, eq=False)
class LinearForm:
    """S(t | x) = exp(-baseline(t) exp((x - centre) scaled_coef)), on prepared columns that were divided by `scales`."""

    scaled_coef: Floats
    scales: Floats
    centre: Floats
    is_candidate: Flags
    baseline: Callable[[Floats], Floats]

    @property
    def coef(self) -> Floats:
        """The log hazard ratio for one of each column's own units."""
        return self.scaled_coef / self.scales


@dataclass(frozen=True, eq=False)
class Attribution:
    """Shapley `values` as (rows, prepared columns, outputs), and the `base` value of each output."""

    values: Floats
    base: Floats


@dataclass(frozen=True, eq=False)
class OutOfBagImportance:
    """For each name: the mean fall in a tree's out-of-bag C, and that over its standard error among trees."""

    names: Array
    raw: Floats
    normalised: Floats


class Bagged(Protocol):
    """An ensemble that left rows out of each member. Every method takes the rows that it was fitted on."""

    def oob_risk(self, data: TrainingSet) -> Floats: ...

    def oob_importance(self, data: TrainingSet, pooled: bool = False) -> OutOfBagImportance: ...

    def impurity_importance(self, data: TrainingSet, corrected: bool = False) -> Floats: ...
