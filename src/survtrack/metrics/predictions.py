"""What a model predicts for some subjects, and the times at which a study needs it."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survtrack.core.arrays import Floats
from survtrack.core.errors import listed
from survtrack.core.outcome import Outcome
from survtrack.core.stored import Storable
from survtrack.core.times.horizons import default_horizon, last_sound_time, since_entry, spaced_up_to

_BRIER_TIMES = 20
_ENTRY_TIMES = 60
# A time in a column's name has 15 digits.
_SAME_TIME = 1e-13


class Part(Enum):
    RISK = auto()
    SURVIVAL = auto()
    RMST = auto()


@dataclass(frozen=True)
class SinceEntry:
    """Under delayed entry, scores at fixed times run from each subject's entry to `horizon` after it.

    They need curves up to `last_time`, on the outcome's own scale.
    """

    horizon: float
    last_time: float

    @classmethod
    def of(cls, y: Outcome) -> Self | None:
        """None without delayed entry, or if nobody is seen to be event-free after it."""
        followed = since_entry(y)
        if y.entry is None or not followed.left.any():
            return None
        horizon = min(default_horizon(followed), last_sound_time(followed))
        return cls(horizon, float(y.entry.max()) + horizon)


@dataclass(frozen=True, eq=False)
class Timeline:
    """The RMST times, the likelihood's bin edges, and the horizon of every other score."""

    horizon: float
    taus: Floats
    likelihood_grid: Floats
    since_entry: SinceEntry | None = None

    @cached_property
    def brier_times(self) -> Floats:
        """Those over which the Brier score and the AUC are averaged."""
        if self.since_entry:
            return _even_times(0.0, self.since_entry.horizon, _BRIER_TIMES)
        return _even_times(self.likelihood_grid[0], self.horizon, _BRIER_TIMES)

    @cached_property
    def reported_times(self) -> Floats:
        """Those at which scores are also given singly."""
        if self.since_entry:
            return spaced_up_to(0.0, self.since_entry.horizon)
        return np.unique([*self.taus[self.taus <= self.horizon], self.horizon])

    def survival(self, predicted: Predictions, y: Outcome, times: Floats) -> Floats:
        """At times of scores, which under delayed entry count from each subject's own."""
        if self.since_entry is None:
            return predicted.survival_at(times)
        return predicted.survival_since(np.zeros(len(y)) if y.entry is None else y.entry, times)

    @cached_property
    def times(self) -> Floats:
        """Every time at which a curve is needed."""
        start = self.likelihood_grid[0]
        up_to_horizon = _even_times(start, self.horizon, _BRIER_TIMES)
        after_entries = _even_times(start, self.since_entry.last_time, _ENTRY_TIMES) if self.since_entry else ()
        return np.unique([*up_to_horizon, *after_entries, *self.likelihood_grid, *self.taus])


@dataclass(frozen=True, eq=False)
class Predictions(Storable):
    """A row for each subject: its `risk`, its `survival` at `times`, and its `rmst` at `taus`."""

    risk: Floats
    times: Floats
    survival: Floats
    taus: Floats
    rmst: Floats

    @classmethod
    def from_frame(cls, table: pd.DataFrame) -> Self:
        return cls(table["risk"].to_numpy(), *_timed_columns(table, "survival"), *_timed_columns(table, "rmst"))

    def to_frame(self) -> pd.DataFrame:
        parts = [at_times("survival", self.times, self.survival), at_times("rmst", self.taus, self.rmst)]
        return pd.concat([pd.DataFrame({"risk": self.risk}), *parts], axis=1)

    def survival_at(self, times: ArrayLike) -> Floats:
        return self.survival[:, _places(times, self.times)]

    def survival_since(self, entry: Floats, durations: Floats) -> Floats:
        """Each subject's chance of being event-free that long after its own entry, given that it entered."""
        on_entry = np.where(entry[:, None] == 0, 1.0, along_lines(self.survival, self.times, entry[:, None]))
        later = along_lines(self.survival, self.times, entry[:, None] + durations)
        return later / np.maximum(on_entry, np.finfo(float).tiny)

    def rmst_at(self, taus: ArrayLike) -> Floats:
        return self.rmst[:, _places(taus, self.taus)]

    @property
    def are_finite(self) -> bool:
        return all(np.isfinite(values).all() for values in (self.risk, self.survival, self.rmst))

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, risk=self.risk[rows], survival=self.survival[rows], rmst=self.rmst[rows])


def at_times(prefix: str, times: Floats, values: Floats) -> pd.DataFrame:
    """`values` under column names such as survival_12."""
    return pd.DataFrame(values, columns=[f"{prefix}_{time:.15g}" for time in times])


def along_lines(curves: Floats, times: Floats, at: Floats) -> Floats:
    """Each row of `curves` at its own row of `at`: straight between `times`, and level outside them."""
    j = np.clip(np.searchsorted(times, at) - 1, 0, len(times) - 2)
    share = np.clip((at - times[j]) / (times[j + 1] - times[j]), 0, 1)
    rows = np.arange(len(curves))[:, None]
    return curves[rows, j] * (1 - share) + curves[rows, j + 1] * share


def _even_times(start: float, end: float, count: int) -> Floats:
    inner = np.linspace(start, end, count + 1)[1:-1]
    # Rounded, so that none differs from a tau by its last digit alone.
    return np.array([*(float(f"{time:.10g}") for time in inner), end])


def _timed_columns(table: pd.DataFrame, prefix: str) -> tuple[Floats, Floats]:
    columns = table.filter(regex=f"^{prefix}_")
    return np.array([name.removeprefix(f"{prefix}_") for name in columns], float), columns.to_numpy()


def _places(wanted: ArrayLike, held: Floats) -> np.ndarray:
    """A time that is not held is an error, where its neighbour's column would be a wrong score."""
    times = np.asarray(wanted, float)
    places = np.searchsorted(held, times * (1 - _SAME_TIME))
    is_held = np.append(held, np.inf)[places] <= times * (1 + _SAME_TIME)
    if not is_held.all():
        raise KeyError(f"nothing was predicted at time {listed(times[~is_held])}")
    return places
