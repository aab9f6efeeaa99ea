"""Predicted curves at some times, a row for each subject."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survtrack.core.arrays import Floats
from survtrack.core.errors import listed
from survtrack.core.stored import Storable
from survtrack.stats.joined_hazards import between_steps, incidences_of

# A time in a column's name has 15 digits.
_SAME_TIME = 1e-13


@dataclass(frozen=True, eq=False)
class Curves(Storable):
    """`survival` is of being free of every event. Where causes compete, `incidences` is (subjects, causes, times).

    For illness and death, `after_onset` is the cumulative hazard of death for someone who is ill, as (subjects, times).
    Only its differences matter: exp(after_onset(s) - after_onset(t)) is the chance of living to t, if ill at s.
    """

    times: Floats
    survival: Floats
    incidences: Floats | None = None
    after_onset: Floats | None = None

    @classmethod
    def of_causes(cls, times: Floats, incidences: Floats, after_onset: Floats | None = None) -> Self:
        return cls(times, np.maximum(1 - incidences.sum(axis=1), 0.0), incidences, after_onset)

    @classmethod
    def of_transitions(cls, hazards: Floats, grid: Floats, times: Floats) -> Self:
        """From the cumulative hazards of illness, death without it and death after it, as (3, subjects, grid).

        They are 0 at the grid's first time, straight between its times, and level after its last.
        """
        return cls.of_causes(times, incidences_of(hazards[:2], grid, times), between_steps(hazards[2], grid, times))

    @classmethod
    def from_frame(cls, table: pd.DataFrame) -> Self:
        times, survival = timed_columns(table, "survival")
        causes: list[Floats] = []
        while (found := timed_columns(table, _prefix(len(causes)))[1]).size:
            causes.append(found)
        incidences = np.stack(causes, axis=1) if causes else None
        after_onset = timed_columns(table, "after_onset")[1]
        return cls(times, survival, incidences, after_onset if after_onset.size else None)

    def to_frame(self) -> pd.DataFrame:
        causes = () if self.incidences is None else self.incidences.swapaxes(0, 1)
        parts = [at_times(_prefix(place), self.times, values) for place, values in enumerate(causes)]
        if self.after_onset is not None:
            parts.append(at_times("after_onset", self.times, self.after_onset))
        return pd.concat([at_times("survival", self.times, self.survival), *parts], axis=1)

    @property
    def spared(self) -> Floats:
        """The chance of not having had the event of interest."""
        return self.survival if self.incidences is None else 1 - self.incidences[:, 0]

    def at(self, times: ArrayLike) -> Self:
        kept = places_among(times, self.times)
        return replace(
            self, **{name: values[..., kept] for name, values in self._arrays().items()}, times=self.times[kept]
        )

    def spared_since(self, entry: Floats, durations: Floats) -> Floats:
        """That long after each subject's own entry, given that it was event-free then."""
        starts = entry[:, None]
        free, spared = (
            np.where(starts == 0, 1.0, along_lines(own, self.times, starts)) for own in (self.survival, self.spared)
        )
        lost = spared - along_lines(self.spared, self.times, starts + durations)
        return np.clip(1 - np.divide(lost, free, out=np.ones_like(lost), where=free > 0), 0.0, 1.0)

    def with_cause_first(self, place: int) -> Self:
        """As if that cause were the event of interest."""
        if self.incidences is None:
            return self
        order = np.arange(self.incidences.shape[1])
        order[[0, place]] = place, 0
        return replace(self, incidences=self.incidences[:, order])

    def _arrays(self) -> dict[str, Any]:
        return {name: values for name, values in vars(self).items() if name != "times" and values is not None}

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, **{name: values[rows] for name, values in self._arrays().items()})


def at_times(prefix: str, times: Floats, values: Floats) -> pd.DataFrame:
    """`values` under column names such as survival_12."""
    return pd.DataFrame(values, columns=[f"{prefix}_{time:.15g}" for time in times])


def along_lines(curves: Floats, times: Floats, at: Floats) -> Floats:
    """Each row of `curves` at its own row of `at`: straight between `times`, and level outside them."""
    j = np.clip(np.searchsorted(times, at) - 1, 0, len(times) - 2)
    share = np.clip((at - times[j]) / (times[j + 1] - times[j]), 0, 1)
    rows = np.arange(len(curves))[:, None]
    return curves[rows, j] * (1 - share) + curves[rows, j + 1] * share


def timed_columns(table: pd.DataFrame, prefix: str) -> tuple[Floats, Floats]:
    columns = table.filter(regex=rf"^{prefix}_\d")
    return np.array([name.removeprefix(f"{prefix}_") for name in columns], float), columns.to_numpy()


def places_among(wanted: ArrayLike, held: Floats) -> np.ndarray:
    """A time that is not held is an error, where its neighbour's column would be a wrong score."""
    times = np.asarray(wanted, float)
    places = np.searchsorted(held, times * (1 - _SAME_TIME))
    is_held = np.append(held, np.inf)[places] <= times * (1 + _SAME_TIME)
    if not is_held.all():
        raise KeyError(f"nothing was predicted at time {listed(times[~is_held])}")
    return places


def _prefix(place: int) -> str:
    return f"competing{place}" if place else "incidence"
