"""An `Outcome` from a table's columns."""

import numpy as np
import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.filters import quoted
from survtrack.cohort.outcomes.competing import competing_flag, first_event, with_death
from survtrack.cohort.outcomes.cross_checks import unread_event_flag
from survtrack.cohort.outcomes.doubts import refuse_doubtful_times
from survtrack.cohort.outcomes.events import read_status
from survtrack.cohort.recipe import Recipe
from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError, listed
from survtrack.core.outcome import InvalidOutcomeError, Outcome
from survtrack.core.times.units import DAYS_IN, conversion
from survtrack.files.table import Table, Times

# Relative to the numbers subtracted, which programs write with 15 digits or more.
_ROUNDING_ERROR = 2e-14
_TYPED_DECIMALS = 6
_TIME_ROLES = ("time", "last_seen", "left", "right", "entry", "competing_time")


def read_times(table: Table[DataConfig], trained: Recipe | None) -> tuple[pd.DataFrame, str | None]:
    """Each row's times, and their unit if the file shows it.

    They are `time`, `event` and the label of its `cause`; or `left` and `right`, perhaps with `end` and `died`.
    Either may have an `entry`.
    """
    config = table.config
    roles = {role: name for role in _TIME_ROLES if (name := getattr(config, role))}
    if not config.start and any(map(table.holds_dates, roles.values())):
        raise InputError(f"{table.source}: the times are dates. Name the column of starting dates with --start.")
    values, unit = since_start(table, list(roles.values()))
    times = pd.DataFrame(dict(zip(roles, values, strict=True)), index=table.frame.index)
    end = times.pop("competing_time") if config.competing_time else None
    times = _bounds(table, times, trained) if config.left else _exact_times(table, times, trained)
    if not config.competing_columns:
        return times, unit
    if end is None and config.left:
        raise InputError("With --left and --right, name the column of times of death or last news: --competing-time.")
    end = times["time"] if end is None else end
    join = with_death if config.left else first_event
    return join(table, times, end, competing_flag(table, end, trained)), unit


def _exact_times(table: Table[DataConfig], times: pd.DataFrame, trained: Recipe | None) -> pd.DataFrame:
    config = table.config
    if config.event:
        status = read_status(table, config.event, trained)
        times = times.assign(event=status.happened, cause=status.cause)
    else:
        is_filled = times["time"].notna()
        times = times.assign(event=is_filled.astype(float), cause=is_filled.map({True: config.time}).astype(object))
    if config.last_seen:
        last_seen = times.pop("last_seen")
        times["time"] = times["time"].where(times["cause"].notna(), last_seen.fillna(times["time"]))
        # A competing event may be dated in either column.
        times["time"] = times["time"].where(times["event"] == 1, times["time"].fillna(last_seen))
        if not config.event:
            table.note(f"The event happened where {config.time} is filled; the others are censored when last seen.")
    return times


def _bounds(table: Table[DataConfig], times: pd.DataFrame, trained: Recipe | None) -> pd.DataFrame:
    """Where a flag says that there was no event, `right` is not read."""
    config = table.config
    times = times.assign(left=times["left"].replace(-np.inf, np.nan))
    if not config.event:
        if flag := unread_event_flag(table, times):
            raise InputError(
                f"{table.source}: every row would have the event, but {config.right!r} repeats {config.left!r} where "
                f"column {flag!r} says no. If it tells who had the event, add --event {quoted(flag)}; if it is a "
                f"covariate, --keep {quoted(flag)}."
            )
        return times
    status = read_status(table, config.event, trained)
    if status.competing and not config.competing_time:
        raise InputError(
            f"{table.source}, column {config.event!r} has the competing cause {listed(status.competing)}. With --left "
            "and --right, give its columns as --competing-time and --competing-event, or list it in --censored."
        )
    happened = status.happened
    if (is_untimed := (happened == 1) & ~np.isfinite(times["right"])).any():
        raise InputError(f"{table.place(str(config.right), is_untimed)} has the event, and no time for it. Fill it in.")
    return times.assign(left=times["left"].where(happened.notna()), right=times["right"].where(happened == 1))


def since_start(table: Table[DataConfig], names: list[str]) -> tuple[list[Floats], str | None]:
    """The columns in one unit, less the `start` column if there is one; and that unit, if the file shows it."""
    start = table.config.start
    columns = {name: table.times(name) for name in [start, *names] if name}
    refuse_doubtful_times(table, columns)
    unit = _common_unit(table, columns)
    values = {}
    for name, times in columns.items():
        own_unit = times.unit or table.config.time_unit or unit
        values[name] = times.values * (conversion(own_unit, unit) if own_unit and unit else 1.0)
    ends = np.array([values[name] for name in names])
    return list(elapsed(values[start], ends) if start else ends), unit


def elapsed(start: Floats, ends: Floats) -> Floats:
    """`ends - start`, with the ties that subtraction would split: 60.2 - 60.1 is not 70.4 - 70.3 in floating point."""
    differences = ends - start
    is_finite = np.isfinite(differences)
    noise = _ROUNDING_ERROR * np.abs(ends[is_finite]).max(initial=0)
    distinct, positions = np.unique(differences[is_finite], return_inverse=True)
    is_new = np.diff(distinct, prepend=-np.inf) > noise
    if is_new.all():
        return differences
    merged = distinct[is_new]
    as_typed = merged.round(_TYPED_DECIMALS)
    merged = np.where(np.abs(as_typed - merged) <= noise, as_typed, merged)
    differences[is_finite] = merged[is_new.cumsum() - 1][positions]
    return differences


def _common_unit(table: Table[DataConfig], columns: dict[str, Times]) -> str | None:
    """The shortest that any column has. Plain numbers beside durations are in the unit that the user gave."""
    filled = {name: times for name, times in columns.items() if times.values[np.isfinite(times.values)].any()}
    dated = [name for name, times in filled.items() if times.is_date]
    if dated and (others := [name for name in filled if name not in dated]):
        raise InputError(
            f"{table.source}: column {dated[0]!r} holds dates and {others[0]!r} does not. Write both in one way."
        )
    units = {times.unit: name for name, times in filled.items()}
    shortest = min(filter(None, units), key=DAYS_IN.__getitem__, default=None)
    if shortest and None in units and not table.config.time_unit:
        raise InputError(
            f"{table.source}: column {units[shortest]!r} is in {shortest}, and {units[None]!r} has no unit. "
            "Give its unit with --time-unit."
        )
    return shortest


def lacks_outcome(times: pd.DataFrame) -> pd.Series:
    if "time" in times:
        return times["time"].isna() | times["event"].isna()
    return times["left"].isna() & ~np.isfinite(times["right"])


def build_outcome(table: Table[DataConfig], times: pd.DataFrame, unit: str | None, lenient: bool) -> Outcome:
    """`unit` is that of `times`. Impossible rows are refused or, if `lenient`, dropped and counted."""
    target = table.config.time_unit or unit
    factor = conversion(unit, target) if unit and target else 1.0
    if unit and unit != target:
        table.note(f"Times are converted from {unit} to {target}.")
    while True:
        rows = times.loc[table.frame.index]
        scaled = {role: rows[role].to_numpy() * factor for role in rows.columns.difference(["event", "cause", "died"])}
        entry = scaled.get("entry")
        try:
            if "time" in rows:
                return Outcome.right_censored(scaled["time"], rows["event"].to_numpy(), entry, target)
            if "end" in rows:
                bounds = scaled["left"], scaled["right"]
                return Outcome.illness_death(*bounds, scaled["end"], rows["died"].to_numpy(), entry, target)
            return Outcome.interval(scaled["left"], scaled["right"], entry, target)
        except InvalidOutcomeError as error:
            if not lenient:
                raise InputError(_refusal(table, error, rows.iloc[error.rows])) from None
            table.drop(np.isin(np.arange(len(table)), error.rows), error.problem)


def _refusal(table: Table[DataConfig], error: InvalidOutcomeError, bad: pd.DataFrame) -> str:
    config = table.config
    if "end of follow-up" in error.problem:
        return (
            f"{table.source}, column {config.competing_time or config.time!r}: {error.problem} in data row "
            f"{listed(bad.index + 1)}. Correct those rows, or leave their subjects out with --where."
        )
    roles = (config.time, config.last_seen, config.left, config.right, config.time and config.competing_time)
    bounds = list(dict.fromkeys(filter(None, roles)))
    names = [quoted(name) for name in bounds]
    zero = quoted(config.start) if config.start else "0"
    entry = quoted(config.entry or "")
    if "above the right" in error.problem:
        condition = f"not {names[0]} > {names[1]}"
    elif "after the exit" in error.problem:
        late = (f"not {entry} > {name}" for name in names)
        condition = " and ".join(late) + (f" or {names[0]} = {zero} and {entry} < {names[1]}" if config.left else "")
    elif "entry" in error.problem:
        condition = f"{entry} >= {zero}"
    else:
        test = f"< {zero}" if "negative" in error.problem else "= inf"
        condition = " and ".join(f"not {name} {test}" for name in (names if "negative" in error.problem else names[:1]))
    columns = listed(repr(name) for name in (*bounds, config.entry) if name)
    return (
        f"{table.source}, column {columns}: {error.problem} in data row {listed(bad.index + 1)}. "
        f'Correct those rows, or leave them out with --where "{condition}".'
    )
