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
from survtrack.core.stored import Storable

_BRIER_TIMES = 20
# A time in a column's name has 15 digits.
_SAME_TIME = 1e-13


class Part(Enum):
    RISK = auto()
    SURVIVAL = auto()
    RMST = auto()


@dataclass(frozen=True, eq=False)
class Timeline:
    """The RMST times, the likelihood's bin edges, and the horizon of every other score."""

    horizon: float
    taus: Floats
    likelihood_grid: Floats

    @cached_property
    def brier_times(self) -> Floats:
        times = np.linspace(self.likelihood_grid[0], self.horizon, _BRIER_TIMES + 1)[1:-1]
        # Rounded, so that none differs from a tau by its last digit alone.
        return np.array([*(float(f"{time:.10g}") for time in times), self.horizon])

    @cached_property
    def times(self) -> Floats:
        """Every time at which a curve is needed."""
        return np.unique([*self.brier_times, *self.likelihood_grid, *self.taus])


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
