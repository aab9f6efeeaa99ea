"""Three fitted hazards, and the risks that follow from them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from survtrack.core.arrays import Floats, row_dots
from survtrack.core.outcome import Outcome
from survtrack.core.stored import Storable
from survtrack.stats.joined_hazards import incidences_of

_EVEN_STEPS = 192
_STEPS_BY_EVENTS = 32
_ROWS_AT_ONCE = 2000


def prediction_grid(y: Outcome) -> Floats:
    """Short steps through follow-up, shorter at its start and among the events, and ever longer ones after it."""
    span = y.follow_up - y.origin or 1.0
    early = np.geomspace(1e-5, 1 / _EVEN_STEPS, 10, endpoint=False)
    shares = np.concatenate((early, np.linspace(0, 1, _EVEN_STEPS + 1), np.geomspace(1, 100, 200)))
    by_events = np.quantile(np.append(y.event_times, y.origin), np.linspace(0, 1, _STEPS_BY_EVENTS + 1))
    return np.union1d(y.origin + span * shares, by_events)


@dataclass(frozen=True, eq=False)
class Transitions(Storable):
    """Transition k has the cumulative hazard baselines[k](t) exp(x coefficients[k]).

    Risks are those of someone who is well at the start of `grid`, which is the earliest entry.
    """

    coefficients: Floats
    baselines: list[Callable[[Floats], Floats]]
    grid: Floats

    def cumulative_hazard(self, k: int, x: Floats, times: Floats) -> Floats:
        """(subjects, times), of the transition at place `k`."""
        ratios = np.exp(np.minimum(row_dots(x, self.coefficients[k]), 300.0))
        gained = self.baselines[k](times) - self.baselines[k](self.grid[:1])
        return np.outer(ratios, np.maximum(gained, 0.0))

    def incidences(self, x: Floats, times: Floats) -> Floats:
        """(subjects, 2, times): of illness, and of death without it."""
        grid = self.grid[: np.searchsorted(self.grid, times.max(initial=0.0), side="right") + 1]
        parts = []
        for start in range(0, max(len(x), 1), _ROWS_AT_ONCE):
            rows = x[start : start + _ROWS_AT_ONCE]
            hazards = np.array([self.cumulative_hazard(k, rows, grid) for k in range(2)])
            parts.append(incidences_of(hazards, grid, times))
        return np.concatenate(parts)
