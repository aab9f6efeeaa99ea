"""Survival classes: the stretches of time between cuts."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome
from survtrack.core.stored import Storable
from survtrack.core.times.units import amount_and_unit, in_unit


@dataclass(frozen=True, eq=False)
class TimeClasses(Storable):
    """[0, cut 1), [cut 1, cut 2), ..., [last cut, inf). `cuts` are in the outcome's unit, `labels` as given."""

    cuts: Floats
    labels: list[str]

    @classmethod
    def of(cls, cuts: Iterable[float | str], unit: str | None) -> Self:
        given = list(cuts)
        times, first = np.unique(in_unit(given, unit), return_index=True)
        parts = [amount_and_unit(given[position]) for position in first]
        return cls(times, [f"{amount:.10g} {own or unit or ''}".strip() for amount, own in parts])

    def check_supported(self, y: Outcome) -> None:
        """Refuse cuts that leave everyone on one side, as a wrong unit does."""
        unit = y.unit or "in the unit of the table"
        if self.edges[-1] >= y.left.max():
            raise InputError(
                f"Nobody is known to be event-free at the cut of {self.labels[-1]}: the latest such time is "
                f"{y.left.max():g} {unit}. Choose earlier `cuts`, or check --time-unit."
            )
        if self.edges[-1] < y.right.min():
            raise InputError(
                f"No event is known to come before the cut of {self.labels[-1]}: the first is at "
                f"{y.right.min():g} {unit}. Choose later `cuts`, or check --time-unit."
            )

    @property
    def edges(self) -> Floats:
        """Just before each cut, so that an event on a cut falls in the later class."""
        return self.cuts * (1 - 1e-12)

    @property
    def names(self) -> list[str]:
        between = [f"{_without_shared_unit(start, end)} to {end}" for start, end in pairwise(self.labels)]
        return [f"under {self.labels[0]}", *between, f"{self.labels[-1]} or more"]

    def columns(self, probabilities: Floats) -> dict[str, Floats]:
        """Class probabilities under names such as p_under_12_months."""
        return {f"p_{name.replace(' ', '_')}": column for name, column in zip(self.names, probabilities.T, strict=True)}


def class_probabilities(survival: Floats) -> Floats:
    """(n, cuts + 1) from curves at the classes' edges."""
    return np.maximum(-np.diff(survival, prepend=1.0, append=0.0), 0.0)


def _without_shared_unit(label: str, following: str) -> str:
    amount, _, unit = label.partition(" ")
    return amount if unit == following.partition(" ")[2] else label
