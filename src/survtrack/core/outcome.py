"""The one outcome type: every subject's event lies in an interval (left, right]."""

# Keeps help() and inspect working on names that are imported for type checking alone.
from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from survtrack.core.arrays import Flags, Floats, Integers, as_vector, holds_durations, shared_index
from survtrack.core.causes import ILLNESS_AND_DEATH, CauseCodes
from survtrack.core.errors import InputError, listed
from survtrack.core.times.units import conversion

if TYPE_CHECKING:
    import pandas as pd


# Marks the fields that change with the unit of time.
_TIME = {"is_time": True}


class InvalidOutcomeError(InputError):
    """Some rows hold an impossible outcome. Readers use the parts to name the file's own rows."""

    def __init__(self, problem: str, flags: Flags) -> None:
        self.problem = problem
        self.rows = np.flatnonzero(flags)
        super().__init__(f"{problem} at position {listed(self.rows)}. Correct or drop those rows.")


@dataclass(frozen=True, eq=False, repr=False)
class Outcome:
    """Event times, known exactly or within bounds. Build one with the class methods.

    An exact event has `left == right`, right censoring `right == inf`, left censoring `left == 0`.
    `entry` is the time from which a subject was observed, or None if all were observed from 0. The bounds are those of
    the event of interest: a subject who had a competing event is censored then, and marked in `competing`.

    Args:
        left: For each subject, the last time known to be event-free.
        right: For each subject, the first time known to follow the event.
        entry: For each subject, the start of observation.
        unit: One of hours, days, weeks, months and years, if known.
        index: The row labels of the Series that it was built from, which `fit` checks against those of `X`.
        causes: Where events compete, their names. The first is the event of interest.
        competing: For each subject, the place among `causes` of a competing event at `left`, or else 0.
        end: For illness and death, each subject's time of death or last news.
        died: For illness and death, whether `end` is a death.

    Example:
        >>> st.Outcome.interval([2, 0, 3], [2, 4, np.inf], unit="years")
        Outcome(1 exact, 1 left-censored, 1 right-censored, in years)
    """

    left: Floats = field(metadata=_TIME)
    right: Floats = field(metadata=_TIME)
    entry: Floats | None = field(default=None, metadata=_TIME)
    unit: str | None = None
    index: pd.Index | None = None
    causes: tuple[str, ...] | None = None
    competing: Integers | None = None
    end: Floats | None = field(default=None, metadata=_TIME)
    died: Flags | None = None

    @classmethod
    def right_censored(
        cls, time: ArrayLike, event: ArrayLike, entry: ArrayLike | None = None, unit: str | None = None
    ) -> Self:
        """An outcome whose events are seen as they happen.

        Args:
            time: When the event happened, or follow-up ended. Durations are converted to `unit`, or else to days.
            event: 1 or True for an event, and 0 or False for the end of follow-up.
            entry: When observation began, if not at 0.
            unit: One of hours, days, weeks, months and years.

        Example:
            >>> st.Outcome.right_censored([5, 8, 3], [1, 0, 1], unit="months")
            Outcome(2 exact, 1 right-censored, in months)
        """
        index = shared_index({"time": time, "event": event, "entry": entry})
        unit = unit or _own_unit({"time": time, "entry": entry})
        times = as_vector(time, "time", unit=unit)
        events = as_vector(event, "event", len(times))
        _refuse("The time is missing or infinite", ~np.isfinite(times))
        _refuse("The event flag is neither 0 nor 1", (events != 0) & (events != 1))
        if entry is not None:
            _refuse("The entry is after the exit", as_vector(entry, "entry", len(times), unit) > times)
        outcome = cls.interval(times, np.where(events == 1, times, np.inf), entry, unit)
        return replace(outcome, index=index)

    @classmethod
    def interval(
        cls, left: ArrayLike, right: ArrayLike, entry: ArrayLike | None = None, unit: str | None = None
    ) -> Self:
        """An outcome whose events are known to lie between two visits.

        Args:
            left: The last time known to be event-free. A missing one, or -inf, is read as 0.
            right: The first time known to follow the event. A missing one means that none was seen.
            entry: When observation began, if not at 0.
            unit: One of hours, days, weeks, months and years.

        Example:
            >>> st.Outcome.interval([1, 2], [3, np.nan])
            Outcome(1 interval-censored, 1 right-censored)
        """
        bounds = {"left": left, "right": right, "entry": entry}
        index = shared_index(bounds)
        unit = unit or _own_unit(bounds)
        lefts = as_vector(left, "left", unit=unit)
        rights = as_vector(right, "right", len(lefts), unit)
        if not len(lefts):
            raise InputError("The outcome has no subjects.")
        _refuse("Both bounds are missing", np.isnan(lefts) & np.isnan(rights))
        lefts[np.isnan(lefts) | np.isneginf(lefts)] = 0.0
        rights[np.isnan(rights)] = np.inf
        _refuse("A time is negative", (lefts < 0) | (rights < 0))
        _refuse("The left bound is infinite", np.isinf(lefts))
        _refuse("The left bound is above the right bound", lefts > rights)
        if entry is None:
            return cls(lefts, rights, None, unit, index)
        entries = as_vector(entry, "entry", len(lefts), unit)
        _refuse("The entry is missing or negative", ~(entries >= 0))
        # A left-censored subject was still free of the event on entry.
        lefts = np.where((lefts == 0) & (entries < rights), entries, lefts)
        _refuse("The entry is after the exit", entries > lefts)
        return cls(lefts, rights, entries if entries.any() else None, unit, index)

    @classmethod
    def competing_risks(
        cls,
        time: ArrayLike,
        cause: ArrayLike,
        event: Any = 1,
        censored: Any = 0,
        entry: ArrayLike | None = None,
        unit: str | None = None,
    ) -> Self:
        """An outcome in which the first of several kinds of event ends follow-up.

        Args:
            time: When the first event happened, or follow-up ended.
            cause: A label or code for each subject. Any but `event` and `censored` is a competing cause.
            event: The label of the event of interest, or a list of labels.
            censored: The label that means no event, or a list of labels.
            entry: When observation began, if not at 0.
            unit: One of hours, days, weeks, months and years.

        Example:
            >>> st.Outcome.competing_risks([5, 8, 3], ["relapse", "none", "death"], event="relapse", censored="none")
            Outcome(1 exact, 1 right-censored, 1 competing)
        """
        index = shared_index({"time": time, "cause": cause, "entry": entry})
        codes = CauseCodes.read(cause, event, censored)
        plain = cls.right_censored(time, codes.is_event, entry, unit)
        if len(codes.names) == 1:
            return replace(plain, index=index)
        return replace(plain, index=index, causes=codes.names, competing=codes.competing)

    @classmethod
    def illness_death(
        cls,
        left: ArrayLike,
        right: ArrayLike,
        end: ArrayLike,
        died: ArrayLike,
        entry: ArrayLike | None = None,
        unit: str | None = None,
    ) -> Self:
        """An illness that is found only at visits, in subjects who may die with or without it.

        Args:
            left: The last visit without the illness.
            right: The visit of diagnosis. It is missing or infinite for someone who was never seen ill.
            end: The time of death, or of the last news.
            died: 1 or True where `end` is a death.
            entry: When observation began, if not at 0.
            unit: One of hours, days, weeks, months and years.

        Example:
            >>> st.Outcome.illness_death([2, 4], [3, np.inf], end=[6, 5], died=[0, 1])
            Outcome(1 interval-censored, 1 died undiagnosed, 1 died in all)
        """
        times = {"left": left, "right": right, "end": end, "entry": entry}
        index = shared_index(times | {"died": died})
        onset = cls.interval(left, right, entry, unit or _own_unit(times))
        ends = as_vector(end, "end", len(onset), onset.unit)
        deaths = as_vector(died, "died", len(onset))
        _refuse("The end of follow-up is missing or infinite", ~np.isfinite(ends))
        _refuse("The flag for death is neither 0 nor 1", (deaths != 0) & (deaths != 1))
        _refuse("The end of follow-up is before a visit", ends < np.where(onset.event, onset.right, onset.left))
        return replace(onset, index=index, causes=ILLNESS_AND_DEATH, end=ends, died=deaths == 1)

    def of_cause(self, place: int) -> Self:
        """The cause at that place among `causes` as the only event, with every other as censoring.

        With illness and death these are shortcuts, which miss the onsets that death hid: the illness censored at the
        last visit, and death censored at a diagnosis. They serve to screen columns, but give no true risk.

        Args:
            place: 0 for the event of interest.

        Example:
            >>> st.Outcome.competing_risks([5, 8, 3], [1, 2, 2], censored=[]).of_cause(1)
            Outcome(2 exact, 1 right-censored)
        """
        if place and self.end is not None:
            until = self.undiagnosed_until
            return type(self)(until, np.where(self.died_undiagnosed, until, np.inf), self.entry, self.unit)
        right = self.right if place == 0 else np.where(self.competing == place, self.left, np.inf)
        return type(self)(self.left, right, self.entry, self.unit)

    @property
    def of_any_cause(self) -> Self:
        """With a competing event as an event like any other."""
        if self.end is not None:
            raise InputError(
                "With illness seen at visits, someone who died may have been ill first. Kaplan-Meier, the NPMLE, "
                'Aalen-Johansen and pseudo-values cannot allow for that. Fit make_model("km"), which does.'
            )
        if self.competing is None:
            return self
        return type(self)(self.left, np.where(self.had_competing, self.left, self.right), self.entry, self.unit)

    @property
    def had_competing(self) -> Flags:
        """Whether another event is known to have ruled out the event of interest."""
        return np.zeros(len(self), bool) if self.competing is None else self.competing > 0

    @property
    def deaths(self) -> tuple[Floats, Flags]:
        """`end` and `died`, of an outcome of illness and death."""
        if self.end is None or self.died is None:
            raise InputError("This needs an outcome of illness and death. Build it with Outcome.illness_death.")
        return self.end, self.died

    @property
    def died_undiagnosed(self) -> Flags:
        """For illness and death, who died without being seen ill. Some of them were ill."""
        return np.zeros(len(self), bool) if self.died is None else self.died & ~self.event

    @property
    def undiagnosed_until(self) -> Floats:
        """The time by which the event was seen, or else the end of follow-up."""
        return np.where(self.event, self.right, self.left if self.end is None else self.end)

    @property
    def event_times(self) -> Floats:
        """When each event of any kind was seen: for an interval, its right bound."""
        first = self.undiagnosed_until[self.event | self.had_competing]
        return first if self.end is None else np.append(first, self.end[self.died])

    @property
    def event(self) -> Flags:
        """Whether the event is known to have happened."""
        return np.isfinite(self.right)

    @property
    def exact(self) -> Flags:
        return self.left == self.right

    @property
    def has_intervals(self) -> bool:
        """Whether any event is known only within bounds, as an illness that is seen at visits always may be."""
        return self.end is not None or bool((self.event & ~self.exact).any())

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
    def entries(self) -> Floats:
        """`entry`, or 0 for everyone."""
        return np.zeros(len(self)) if self.entry is None else self.entry

    @property
    def origin(self) -> float:
        """The earliest time at which anyone was observed."""
        return 0.0 if self.entry is None else float(self.entry.min())

    @property
    def follow_up(self) -> float:
        """The latest time at which anyone was observed."""
        return float((self.undiagnosed_until if self.end is None else self.end).max())

    @property
    def midpoint(self) -> Floats:
        """The middle of each event's interval; for the right-censored, the end of follow-up."""
        return np.where(self.event, (self.left + self.right) / 2, self.left)

    @property
    def has_time_at_risk(self) -> bool:
        """Whether anyone was observed for any length of time."""
        return bool((self.midpoint > self.entries).any())

    @property
    def shape(self) -> tuple[int]:
        """Lets scikit-learn index an outcome as it would an array."""
        return (len(self),)

    def counts(self) -> dict[str, int]:
        """The number of subjects of each censoring type.

        Example:
            >>> y.counts()["exact"]
            299
        """
        bounded = self.event & ~self.exact
        counts = {
            "exact": int(self.exact.sum()),
            "left-censored": int((bounded & (self.left == 0)).sum()),
            "interval-censored": int((bounded & (self.left > 0)).sum()),
            "right-censored": int((~self.event & ~self.had_competing & ~self.died_undiagnosed).sum()),
        }
        if self.competing is not None:
            counts["competing"] = int(self.had_competing.sum())
        if self.died is not None:
            counts["died undiagnosed"] = int(self.died_undiagnosed.sum())
        return counts

    def in_unit(self, unit: str) -> Self:
        """The same outcome in another unit of time. One whose unit is unknown is taken to be in it already.

        Args:
            unit: One of hours, days, weeks, months and years.

        Example:
            >>> st.Outcome.right_censored([14], [1], unit="days").in_unit("weeks").left
            array([2.])
        """
        factor = conversion(self.unit or unit, unit)
        times = {each.name for each in fields(self) if each.metadata == _TIME}
        scaled = {name: values * factor for name, values in self._columns().items() if name in times}
        return self._with(scaled | {"unit": unit})

    def to_frame(self) -> pd.DataFrame:
        """A row for each subject. Without delayed entry, `entry` is 0.

        Example:
            >>> st.Outcome.right_censored([5], [0]).to_frame()
               left  right  entry
            0   5.0    inf    0.0
        """
        import pandas as pd

        return pd.DataFrame({"left": self.left, "right": self.right, "entry": 0.0} | self._columns())

    @classmethod
    def from_frame(cls, table: pd.DataFrame, unit: str | None = None, causes: Sequence[str] | None = None) -> Self:
        """The reverse of `to_frame`.

        Args:
            table: One with the columns that `to_frame` gives. Others are ignored.
            unit: One of hours, days, weeks, months and years.
            causes: The names of competing causes, after that of the event of interest. By default they are numbered.

        Example:
            >>> st.Outcome.from_frame(y.to_frame(), unit="days")
            Outcome(299 exact, 387 right-censored, in days)
        """
        columns = {name: table[name].to_numpy() for name in cls._column_names() if name in table}
        if "end" in columns:
            return cls.illness_death(**columns, unit=unit)
        competing = columns.pop("competing", None)
        plain = cls.interval(**columns, unit=unit)
        if competing is None:
            return plain
        names = causes or [str(code) for code in range(1, competing.max() + 2)]
        return replace(plain, causes=tuple(names), competing=competing)

    def followed_by(self, other: Self) -> Self:
        """These subjects, and then those of another outcome.

        Args:
            other: An outcome in the same unit.

        Example:
            >>> len(y.followed_by(y[:14]))
            700
        """
        first = self._columns()
        second = other._columns()
        joined = {
            name: np.append(first.get(name, np.zeros(len(self), bool)), second.get(name, np.zeros(len(other), bool)))
            for name in first | second
        }
        return self._with(joined | {"index": None})

    @property
    def hashed_values(self) -> list[Floats | None]:
        """What a fingerprint covers. A field that is added later counts only where it is set, so old hashes hold."""
        first_three = {"left": None, "right": None, "entry": None}
        return list((first_three | self._columns()).values())

    @classmethod
    def _column_names(cls) -> list[str]:
        return [each.name for each in fields(cls) if each.name not in ("unit", "index", "causes")]

    def _columns(self) -> dict[str, Floats]:
        """Every field that holds a value for each subject."""
        return {name: values for name, values in vars(self).items() if isinstance(values, np.ndarray)}

    def _with(self, changes: Mapping[str, Any]) -> Self:
        return replace(self, **changes)

    def __len__(self) -> int:
        return len(self.left)

    def __getitem__(self, rows: Any) -> Self:
        columns = {name: np.ascontiguousarray(values[rows]) for name, values in self._columns().items()}
        index = None if self.index is None else self.index[np.atleast_1d(np.arange(len(self))[rows])]
        return self._with(columns | {"index": index})

    def __repr__(self) -> str:
        parts = [f"{count} {kind}" for kind, count in self.counts().items() if count]
        if self.died is not None:
            parts.append(f"{self.died.sum()} died in all")
        if self.entry is not None:
            parts.append("delayed entry")
        if self.unit:
            parts.append(f"in {self.unit}")
        return f"Outcome({', '.join(parts)})"


def as_outcome(y: Any) -> Outcome:
    """Accept an `Outcome`, or scikit-survival's structured array of (event, time)."""
    if isinstance(y, Outcome):
        return y
    if y is None:
        raise InputError("This requires y to be passed, but the target y is None.")
    names = y.dtype.names if isinstance(y, np.ndarray) else None
    if names is None or len(names) != 2 or y.dtype[0] != np.bool_:
        raise InputError(
            "y must be an Outcome (see Outcome.right_censored and Outcome.interval), "
            "or a structured array with a boolean event field followed by a time field."
        )
    return Outcome.right_censored(y[names[1]], y[names[0]])


def _own_unit(times: Mapping[str, Any]) -> str | None:
    """Days, if the times are durations. A plain number beside them could be in any unit."""
    durations = [name for name, values in times.items() if holds_durations(values)]
    if not durations:
        return None
    for name, values in times.items():
        if values is not None and name not in durations:
            numbers = as_vector(values, name)
            if numbers[np.isfinite(numbers)].any():
                raise InputError(f"{durations[0]} holds durations and {name} plain numbers. Give their `unit`.")
    return "days"


def _refuse(problem: str, flags: Flags) -> None:
    if flags.any():
        raise InvalidOutcomeError(problem, flags)
