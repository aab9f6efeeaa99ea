"""Times that were recorded in whole days, months or the like."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome

Direction = Literal["nearest", "down", "up"]

# How far before the recorded time, in steps, the true one may lie.
_REACH = {"nearest": 0.5, "down": 0.0, "up": 1.0}
_MOST_STEPS = 1e5


@dataclass(frozen=True)
class Rounding:
    """A `step` of 0 leaves times as they are."""

    step: float = 0.0
    direction: Direction = "nearest"

    @classmethod
    def seen_in(cls, y: Outcome, direction: Direction = "nearest") -> Self:
        """The step is the least gap between times, if all are multiples of it to within their printed digits."""
        times = np.unique(np.append(y.left, 0.0))
        gaps = np.diff(times)
        if y.has_intervals or not len(gaps) or times[-1] > _MOST_STEPS * gaps.min():
            return cls()
        single = gaps[gaps < 1.5 * gaps.min()].mean()
        counts = np.round(gaps / single).cumsum()
        step = float(times[1:] @ counts / (counts @ counts))
        return cls(step, direction) if np.abs(times[1:] / step - counts).max() < 0.2 else cls()

    def recorded(self, times: Floats) -> Floats:
        return np.floor(times / self.step + _REACH[self.direction]) * self.step if self.step else times

    def latest(self, recorded: Floats) -> Floats:
        """The last true time that each recorded one can stand for."""
        return recorded + (1 - _REACH[self.direction]) * self.step

    def middle(self, recorded: Floats) -> Floats:
        return np.maximum(self.latest(recorded) - self.step / 2, 0.0)

    def widened(self, y: Outcome) -> Outcome:
        """Each event as the interval that it stands for, and each censoring at the middle of its own."""
        if not self.step:
            return y
        # An event recorded at 0 lies in the first step whichever way times were rounded.
        right = np.maximum(self.latest(y.right), self.step / 2)
        left = np.maximum(np.where(y.event, right - self.step, self.middle(y.left)), 0.0)
        return replace(y, left=left, right=right, entry=None if y.entry is None else np.minimum(y.entry, left))
