"""What it means that a subject has several rows.

Two eyes or two samples need only share a fold. Visits, start-stop rows and a row for each endpoint are no subjects at
all: taken as such, they credit a subject's later values with the time already survived, or pool different events.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from survtrack.cohort.config import DataConfig
from survtrack.cohort.filters import quoted
from survtrack.cohort.rows.ids import SEARCHED_COLUMNS, RepeatingId, id_codes, repeating_id
from survtrack.core.errors import InputError, listed
from survtrack.files.names import words
from survtrack.files.table import Table

_VISIT_NAME = re.compile(r"visit|viscode|time_?point|redcap_event")
_CLOCK_NAME = re.compile(r"(^|_)(day|week|month|year|wave|cycle|age)s?(_|$)|(date|time|dt)$|^(date|time)")
_ENDPOINT_NAME = re.compile(r"^(e_?type|param(cd|n)?|trans(ition)?)$|end_?point|outcome|event_?(type|name)")
_NEARLY_ALL = 0.95
_ENOUGH = 8
_MOST_ENDPOINTS = 12


@dataclass(frozen=True)
class Repeats:
    """`subject` is the column that gives several rows one subject. `visit_time` is set if first visits were kept."""

    subject: str | None = None
    visit_time: str | None = None
    are_periods: bool = False


def settle_repeats(
    table: Table[DataConfig], unfiltered: Table[DataConfig], times: pd.DataFrame, is_known_source: bool
) -> Repeats:
    """Groups a subject's rows, keeps the first visit, or refuses. Gaps in a subject's `times` may be filled."""
    time = times["time" if "time" in times else "left"].loc[table.frame.index]
    found = repeating_id(table, time, by_name_only=is_known_source)
    if found is None:
        return Repeats()
    name = found.name
    if not found.is_subject or name in map(table.names.find, table.config.keep):
        _group_by(table, found)
        return Repeats()
    subjects = id_codes(table, name)
    by_subject = table.frame[table.config.outcome_columns].groupby(subjects)
    has_one_outcome = (by_subject.nunique().max(axis=1) <= 1)[by_subject.size() > 1].mean() >= _NEARLY_ALL
    if has_one_outcome:
        if visit_time := _visit_time(table, name, time) or _visit_time(unfiltered, name, time):
            times.loc[subjects.index] = times.loc[subjects.index].groupby(subjects).transform("first")
            _keep_first_visits(table, unfiltered, name, visit_time)
            return Repeats(name, visit_time)
        _refuse_undated_visits(table, name, subjects, time)
    elif table.config.time and _are_periods(table, name):
        _group_by(table, found)
        return Repeats(name, are_periods=True)
    else:
        rows = times.loc[subjects.index].assign(subject=subjects, time=time).dropna(subset="time")
        if table.config.time:
            _refuse_visit_statuses(table, name, rows)
        _refuse_endpoints(table, rows)
    _group_by(table, found)
    return Repeats(name)


def _group_by(table: Table[DataConfig], found: RepeatingId) -> None:
    name = found.name
    config = table.config
    subjects = id_codes(table, name)
    if config.group:
        is_split = id_codes(table, config.group).groupby(subjects).transform("nunique") > 1
        if is_split.any() and found.is_subject:
            raise InputError(
                f"{table.place(name, is_split)} are rows of one subject that differ in {config.group!r}, so they "
                f"could be on both sides of a split. Give --group {quoted(name)} instead."
            )
    elif name == config.id:
        raise InputError(
            f"{table.place(name, subjects.duplicated())} repeats an id. If a subject has several rows at time 0, such "
            f"as two eyes or two samples, add --group {quoted(name)} so that they share a fold."
        )
    else:
        table.note(f"Column {name!r} repeats, so rows that agree in it share a fold.")
        table.config = config.model_copy(update={"group": name})


def period_starts(table: Table[DataConfig], name: str) -> str | None:
    """The column, if any, by which each row starts where the last one of the same `name` stopped."""
    subjects = id_codes(table, name)
    if not subjects.duplicated().any():
        return None
    stop = pd.Series(table.times(str(table.config.time)).values, subjects.index).sort_values(kind="stable")
    last_stop = stop.groupby(subjects).shift().dropna()
    for column, start in sorted(_quantities(table), key=lambda found: found[0] != table.config.entry):
        later = start[last_stop.index]
        follows_on = ((later >= last_stop) & (later < stop[last_stop.index])).mean() >= _NEARLY_ALL
        if follows_on and (len(later) >= _ENOUGH or (later == last_stop).all()):
            return column
    return None


def likely_visit_time(table: Table[DataConfig]) -> str | None:
    config = table.config
    time = pd.Series(table.quietly().moments(str(config.time or config.left)), table.frame.index)
    return _visit_time(table, str(config.id), time)


def _are_periods(table: Table[DataConfig], name: str) -> bool:
    """Unless `entry` says that they are, they are refused."""
    config = table.config
    column = period_starts(table, name)
    if column is None:
        return False
    if column == config.entry:
        table.note("The rows are start-stop periods. Each is at risk from its own start, with its own covariates.")
        table.note("Scores are then of each period. For predictions from a subject's history, add --landmarks.")
        return True
    origin = " --start is for a column with the same time 0 in all of a subject's rows."
    raise InputError(
        f"{table.source} has start-stop rows: {column!r} is where a subject's previous row ended. Add "
        f"--entry {quoted(column)} --id {quoted(name)}, so that a row counts only from its start."
        + (origin if config.start == column or table.holds_dates(column) else "")
    )


def _refuse_visit_statuses(table: Table[DataConfig], name: str, rows: pd.DataFrame) -> None:
    """A subject who was "censored" is seen again, and an event is seldom undone. With two eyes, it is the reverse."""
    rows = rows.sort_values("time", kind="stable")
    before = rows.groupby("subject")[["time", "event"]].shift()
    is_later = rows["time"] > before["time"]
    seen_again = (is_later & (before["event"] == 0)).sum()
    rises = (is_later & (rows["event"] > before["event"])).sum()
    falls = (is_later & (rows["event"] < before["event"])).sum()
    starts_free = rows.groupby("subject")["event"].first().mean() < 0.5
    is_series = (rises >= _ENOUGH and starts_free) or rows["subject"].value_counts().max() > 2
    if is_series and seen_again >= 3 and 5 * falls <= rises and is_later.sum() >= 0.9 * before["time"].count():
        raise InputError(
            f"{table.source} has a row for each visit, since subjects are seen again after a row with no event. "
            f"If {table.config.time!r} is the time of the visit, add --visits --id {quoted(name)}. If it counts from "
            "the visit, keep each subject's first row with --where."
        )


def _refuse_endpoints(table: Table[DataConfig], rows: pd.DataFrame) -> None:
    """One endpoint, such as death, never comes before another. Either of two eyes may be first."""
    for column in _other_columns(table):
        if not 2 <= table.frame[column].nunique() <= _MOST_ENDPOINTS:
            continue
        labelled = rows.assign(label=table.texts(column).astype(object)).dropna(subset="label")
        if labelled.duplicated(["subject", "label"]).any():
            continue
        by_label = labelled.pivot(index="subject", columns="label", values="time").dropna(thresh=2)
        if by_label.empty:
            continue
        last = by_label.rank(axis=1).mean().idxmax()
        lead = (by_label[last] - by_label.drop(columns=last).max(axis=1)).dropna()
        is_ordered = (lead > 0).sum() >= _ENOUGH + 2 and (lead < 0).sum() <= 0.02 * (lead > 0).sum()
        if is_ordered or _ENDPOINT_NAME.search(words(column)):
            raise InputError(
                f"{table.source} has a row for each endpoint, which column {column!r} tells apart: "
                f'{listed(by_label.columns)}. Choose one, as with --where "{quoted(column)} = {quoted(last)}".'
            )


def _visit_time(table: Table[DataConfig], name: str, time: pd.Series) -> str | None:
    """A column that tells a subject's rows apart, and is named like a time or reaches further with longer follow-up."""
    subjects = id_codes(table, name)
    has_several = subjects.duplicated(keep=False)
    follow_up = time.reindex(subjects.index).groupby(subjects).first()
    ranks = {}
    for column, values in _quantities(table):
        is_distinct = values.notna() & ~pd.concat([subjects, values], axis=1).duplicated()
        if is_distinct[subjects.duplicated()].mean() < _NEARLY_ALL or values[has_several].isna().mean() > 0.05:
            continue
        by_subject = values.groupby(subjects)
        starts_alike = by_subject.min().value_counts().max() >= 0.9 * len(follow_up)
        is_visit = bool(_VISIT_NAME.search(words(column))) or table.holds_dates(column)
        is_clock = bool(_CLOCK_NAME.search(words(column)))
        if is_visit or is_clock or (starts_alike and _rises_with(by_subject.max(), follow_up)):
            ranks[column] = (starts_alike, is_visit)
    return max(ranks, key=ranks.__getitem__, default=None)


def _keep_first_visits(table: Table[DataConfig], unfiltered: Table[DataConfig], name: str, visit_time: str) -> None:
    """First in the whole file, since a filter that chose a later visit would choose those who lived to have it."""
    when = pd.Series(unfiltered.moments(visit_time), unfiltered.frame.index)
    earliest = when.groupby(id_codes(unfiltered, name)).transform("min")
    is_later = ((when != earliest) & earliest.notna())[table.frame.index]
    is_repeat = id_codes(table, name).mask(is_later).duplicated()
    table.drop(is_later | is_repeat, "Visits after a subject's first")
    table.note(f"The rows are visits, in the order of {visit_time!r}. Covariates are those of the first visit.")


def _refuse_undated_visits(table: Table[DataConfig], name: str, subjects: pd.Series, time: pd.Series) -> None:
    labels = [column for column in _other_columns(table) if _VISIT_NAME.search(words(column))]
    labels = [column for column in labels if table.frame[column].groupby(subjects).nunique().max() > 1]
    by_subject = time.groupby(subjects)
    if labels or _rises_with(by_subject.size(), by_subject.first()):
        column = quoted(labels[0]) if labels else "COLUMN"
        raise InputError(
            f"{table.source}: the rows of each {name!r} seem to be visits, and no column of numbers or dates orders "
            f'them. Keep each subject\'s first visit, with --where "{column} = VALUE" or in the file.'
        )


def _rises_with(values: pd.Series, follow_up: pd.Series) -> bool:
    if min(values.nunique(), follow_up.nunique()) < 2:
        return False
    found = stats.spearmanr(values, follow_up, nan_policy="omit")
    return bool(found.statistic > 0.3 and found.pvalue < 1e-4)


def _other_columns(table: Table[DataConfig]) -> list[str]:
    return [name for name in table.frame.columns[:SEARCHED_COLUMNS] if name not in table.config.outcome_columns]


def _quantities(table: Table[DataConfig]) -> Iterator[tuple[str, pd.Series]]:
    """The other columns that hold numbers or dates."""
    for name in _other_columns(table):
        # Reading them must leave no note, since they may never be used.
        with suppress(InputError):
            yield name, pd.Series(table.quietly().moments(name), table.frame.index, dtype=np.float64)
