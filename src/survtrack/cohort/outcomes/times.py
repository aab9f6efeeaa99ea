"""An `Outcome` from a table's columns."""

import numpy as np
import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.filters import quoted
from survtrack.cohort.outcomes.events import read_status
from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError, listed
from survtrack.core.outcome import InvalidOutcomeError, Outcome
from survtrack.core.times.units import conversion
from survtrack.files.table import Table


def read_times(table: Table[DataConfig]) -> tuple[pd.DataFrame, bool]:
    """Each row's `time` and `event`, or `left` and `right`, and any `entry`; and whether they came from dates."""
    config = table.config
    roles = {role: name for role in ("time", "last_seen", "left", "right", "entry") if (name := getattr(config, role))}
    values, dated = since_start(table, list(roles.values()))
    if dated and not config.start:
        raise InputError(f"{table.source}: the times are dates. Name the column of starting dates with --start.")
    times = pd.DataFrame(dict(zip(roles, values, strict=True)), index=table.frame.index)
    if config.time:
        times["event"] = read_status(table, config.event) if config.event else times["time"].notna().astype(float)
    if config.last_seen:
        times["time"] = times["time"].where(times["event"] == 1, times.pop("last_seen").fillna(times["time"]))
        if not config.event:
            table.note(f"The event happened where {config.time} is filled; the others are censored when last seen.")
    return times, dated


def since_start(table: Table[DataConfig], names: list[str]) -> tuple[list[Floats], bool]:
    """The columns less the `start` column, if there is one; and whether they are dates, and so now days."""
    start = table.config.start
    filled = [name for name in [*names, start] if name and table.frame[name].notna().any()]
    dated = [name for name in filled if table.holds_dates(name)]
    if dated and (plain := [name for name in filled if name not in dated]):
        raise InputError(
            f"{table.source}: column {dated[0]!r} holds dates and {plain[0]!r} does not. Write both in one way."
        )
    origin = table.moments(start) if start else 0.0
    return [table.moments(name) - origin for name in names], bool(dated)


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
        entry = rows["entry"] * factor if "entry" in rows else None
        try:
            if "time" in rows:
                return Outcome.right_censored(rows["time"] * factor, rows["event"], entry, target)
            return Outcome.interval(rows["left"] * factor, rows["right"] * factor, entry, target)
        except InvalidOutcomeError as error:
            if not lenient:
                raise InputError(_refusal(table, error, rows.iloc[error.rows])) from None
            table.drop(np.isin(np.arange(len(table)), error.rows), error.problem)


def _refusal(table: Table[DataConfig], error: InvalidOutcomeError, bad: pd.DataFrame) -> str:
    config = table.config
    bounds = [name for name in (config.time, config.last_seen, config.left, config.right) if name]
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
