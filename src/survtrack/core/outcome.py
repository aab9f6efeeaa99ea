"""The one outcome type: every subject's event lies in an interval (left, right]."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from survtrack.core.arrays import Flags, Floats, as_vector
from survtrack.core.errors import InputError, listed


class InvalidOutcomeError(InputError):
    """Some rows hold an impossible outcome. Readers use the parts to name the file's own rows."""

    def __init__(self, problem: str, flags: Flags) -> None:
        self.problem = problem
        self.rows = np.flatnonzero(flags)
        super().__init__(f"{problem} at position {listed(self.rows)}. Correct or drop those rows.")


@dataclass(frozen=True, eq=False, repr=False)
class Outcome:
    """Event times, known exactly or within bounds. Build one with `right_censored` or `interval`.

    An exact event has `left == right`, right censoring `right == inf`, left censoring `left == 0`.
    `entry` is the time from which a subject was observed, or None if all were observed from 0.
    """

    left: Floats
    right: Floats
    entry: Floats | None = None
    unit: str | None = None

    @classmethod
    def right_censored(
        cls, time: ArrayLike, event: ArrayLike, entry: ArrayLike | None = None, unit: str | None = None
    ) -> Self:
        """`event` is 1 or True where the event happened at `time`, 0 or False where follow-up ended."""
        times = as_vector(time, "time")
        events = as_vector(event, "event", len(times))
        _refuse("The time is missing or infinite", ~np.isfinite(times))
        _refuse("The event flag is neither 0 nor 1", (events != 0) & (events != 1))
        if entry is not None:
            _refuse("The entry is after the exit", as_vector(entry, "entry", len(times)) > times)
        return cls.interval(times, np.where(events == 1, times, np.inf), entry, unit)

    @classmethod
    def interval(
        cls, left: ArrayLike, right: ArrayLike, entry: ArrayLike | None = None, unit: str | None = None
    ) -> Self:
        """A missing `left` is read as 0 and a missing `right` as infinity."""
        lefts = as_vector(left, "left")
        rights = as_vector(right, "right", len(lefts))
        if not len(lefts):
            raise InputError("The outcome has no subjects.")
        _refuse("Both bounds are missing", np.isnan(lefts) & np.isnan(rights))
        lefts[np.isnan(lefts)] = 0.0
        rights[np.isnan(rights)] = np.inf
        _refuse("A time is negative", (lefts < 0) | (rights < 0))
        _refuse("The left bound is infinite", np.isinf(lefts))
        _refuse("The left bound is above the right bound", lefts > rights)
        if entry is None:
            return cls(lefts, rights, None, unit)
        entries = as_vector(entry, "entry", len(lefts))
        _refuse("The entry is missing or negative", ~(entries >= 0))
        # A left-censored subject was still free of the event on entry.
        lefts = np.where((lefts == 0) & (entries < rights), entries, lefts)
        _refuse("The entry is after the exit", entries > lefts)
        return cls(lefts, rights, entries if entries.any() else None, unit)

    @property
    def event(self) -> Flags:
        """Whether the event is known to have happened."""
        return np.isfinite(self.right)

    @property
    def exact(self) -> Flags:
        return self.left == self.right

    @property
    def has_intervals(self) -> bool:
        """Whether any event is known only within bounds."""
        return bool((self.event & ~self.exact).any())

    @property
    def open_left(self) -> Floats:
        """`left`, one float lower for exact events, so that (open_left, right] holds every event."""
        lowered = self.left.view(np.int64) - self.exact
        return np.where(self.right == 0, -1.0, lowered.view(np.float64))

    @property
    def at_risk_after(self) -> Floats:
        """A subject is at risk at times above this. An event on the day of entry counts as at risk."""
        if self.entry is None:
            return np.full(len(self), -1.0)
        return np.where(self.entry == 0, -1.0, np.minimum(self.entry, self.open_left))

    @property
    def origin(self) -> float:
        """The earliest time at which anyone was observed."""
        return 0.0 if self.entry is None else float(self.entry.min())

    @property
    def follow_up(self) -> float:
        """The latest time at which anyone was observed."""
        return float(np.where(self.event, self.right, self.left).max())

    @property
    def midpoint(self) -> Floats:
        """The middle of each event's interval; for the right-censored, the end of follow-up."""
        return np.where(self.event, (self.left + self.right) / 2, self.left)

    @property
    def shape(self) -> tuple[int]:
        """Lets scikit-learn index an outcome as it would an array."""
        return (len(self),)

    def counts(self) -> dict[str, int]:
        """The number of subjects of each censoring type."""
        bounded = self.event & ~self.exact
        return {
            "exact": int(self.exact.sum()),
            "left-censored": int((bounded & (self.left == 0)).sum()),
            "interval-censored": int((bounded & (self.left > 0)).sum()),
            "right-censored": int((~self.event).sum()),
        }

    def __len__(self) -> int:
        return len(self.left)

    def __getitem__(self, rows: Any) -> Self:
        def take(values: Floats) -> Floats:
            return np.ascontiguousarray(values[rows])

        entry = None if self.entry is None else take(self.entry)
        return type(self)(take(self.left), take(self.right), entry, self.unit)

    def __repr__(self) -> str:
        parts = [f"{count} {kind}" for kind, count in self.counts().items() if count]
        parts += ["delayed entry"] * (self.entry is not None) + [f"in {self.unit}"] * bool(self.unit)
        return f"Outcome({', '.join(parts)})"


def as_outcome(y: Any) -> Outcome:
    """Accept an `Outcome`, or scikit-survival's structured array of (event, time)."""
    if isinstance(y, Outcome):
        return y
    fields = getattr(getattr(y, "dtype", None), "names", None)
    if fields is None or len(fields) != 2 or y.dtype[0] != np.bool_:
        raise InputError(
            "y must be an Outcome (see Outcome.right_censored and Outcome.interval), "
            "or a structured array with a boolean event field followed by a time field."
        )
    return Outcome.right_censored(y[fields[1]], y[fields[0]])


def _refuse(problem: str, flags: Flags) -> None:
    if flags.any():
        raise InvalidOutcomeError(problem, flags)
