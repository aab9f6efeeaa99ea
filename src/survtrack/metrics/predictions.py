"""What a model predicts for some subjects, and the times at which a study needs it."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.core.stored import Storable
from survtrack.core.times.horizons import default_horizon, last_sound_time, since_entry, spaced_up_to
from survtrack.metrics.curves import Curves, at_times, places_among, timed_columns

_BRIER_TIMES = 20
_ENTRY_TIMES = 60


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

    def halfway_to(self, time: float) -> float:
        """About half-way there from the start, at a time for which there are predictions."""
        times = self.brier_times
        start = 0.0 if self.since_entry else self.likelihood_grid[0]
        return float(times[np.abs(times - (start + time) / 2).argmin()])

    def spared(self, predicted: Predictions, y: Outcome, times: Floats) -> Floats:
        """At times of scores, which under delayed entry count from each subject's own."""
        if self.since_entry is None:
            return predicted.spared_at(times)
        return predicted.curves.spared_since(y.entries, times)

    @cached_property
    def times(self) -> Floats:
        """Every time at which a curve is needed."""
        start = self.likelihood_grid[0]
        up_to_horizon = _even_times(start, self.horizon, _BRIER_TIMES)
        after_entries = _even_times(start, self.since_entry.last_time, _ENTRY_TIMES) if self.since_entry else ()
        return np.unique([*up_to_horizon, *after_entries, *self.likelihood_grid, *self.taus])


@dataclass(frozen=True, eq=False)
class Predictions(Storable):
    """A row for each subject: its `risk`, its `curves`, and its `rmst` at `taus`.

    Where causes compete, `rmst` is tau less the time lost to the event of interest.
    """

    risk: Floats
    curves: Curves
    taus: Floats
    rmst: Floats

    @classmethod
    def from_frame(cls, table: pd.DataFrame) -> Self:
        return cls(table["risk"].to_numpy(), Curves.from_frame(table), *timed_columns(table, "rmst"))

    def to_frame(self) -> pd.DataFrame:
        parts = [self.curves.to_frame(), at_times("rmst", self.taus, self.rmst)]
        return pd.concat([pd.DataFrame({"risk": self.risk}), *parts], axis=1)

    def spared_at(self, times: ArrayLike) -> Floats:
        """The chance of not having had the event of interest. With one kind of event, that is survival."""
        return self.curves.at(times).spared

    def rmst_at(self, taus: ArrayLike) -> Floats:
        return self.rmst[:, places_among(taus, self.taus)]

    @property
    def are_finite(self) -> bool:
        return all(np.isfinite(values).all() for values in (self.risk, self.curves.survival, self.rmst))

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, risk=self.risk[rows], curves=self.curves[rows], rmst=self.rmst[rows])


def _even_times(start: float, end: float, count: int) -> Floats:
    inner = np.linspace(start, end, count + 1)[1:-1]
    # Rounded, so that none differs from a tau by its last digit alone.
    return np.array([*(float(f"{time:.10g}") for time in inner), end])
