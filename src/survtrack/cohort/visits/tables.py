"""Tables with a row for each visit: a second file, a long table, start-stop rows, or visits with the status then."""

import copy
from dataclasses import dataclass

import numpy as np
import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.filters import quoted
from survtrack.cohort.outcomes.times import read_times, since_start
from survtrack.cohort.recipe import Recipe, VisitRecipe
from survtrack.cohort.rows.repeats import likely_visit_time, period_starts
from survtrack.cohort.subjects import open_subjects, subject_ids
from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError, listed
from survtrack.core.times.units import conversion
from survtrack.files.table import Table

_USUAL_TIMES = ("visit_time", "visit_date")


@dataclass(frozen=True, eq=False)
class VisitTable:
    """`ids` and `times` follow the rows of `table`. The times count from any `start`, in `unit` if it is known."""

    table: Table[DataConfig]
    time_column: str
    ids: pd.Series
    times: pd.Series
    unit: str | None

    @classmethod
    def read(cls, table: Table[DataConfig], time_column: str) -> VisitTable:
        table = copy.copy(table)
        if table.holds_dates(time_column) and not (table.config.start or table.config.visits):
            raise InputError(
                f"{table.source}: the visits' times in {time_column!r} are dates. Name the column of starting dates "
                "with --start."
            )
        (values,), unit = since_start(table, [time_column])
        times = pd.Series(values, table.frame.index)
        if (is_undated := ~np.isfinite(times)).any():
            table.note(f"Visits with no time, which are not used: {is_undated.sum():,}.")
        return cls(table, time_column, subject_ids(table), times.mask(is_undated), unit)

    @property
    def first_rows(self) -> pd.Index:
        """Each subject's earliest."""
        in_order = self.ids[self.times.sort_values(kind="stable").index]
        return in_order.index[~in_order.duplicated()].sort_values()

    def times_in(self, unit: str | None) -> Floats:
        own = self.unit or self.table.config.time_unit
        return self.times.to_numpy() * (conversion(own, unit) if own and unit else 1.0)

    def changing_columns(self) -> list[str]:
        """Those in which some subject has a later value that is not their first one."""
        frame = self.table.frame.drop(columns=self.time_column)
        firsts = self.first_rows
        own_first = frame.index.get_indexer(firsts)[pd.Index(self.ids[firsts]).get_indexer(self.ids)]
        changing = []
        for name in frame:
            codes = pd.factorize(frame[name])[0]
            if ((codes != codes[own_first]) & (codes >= 0)).any():
                changing.append(str(name))
        return changing


def wants_landmarks(table: Table[DataConfig], trained: Recipe | None) -> bool:
    config = table.config
    if trained and config.uses_history and not trained.visits:
        raise InputError("The model was trained without visits. Leave out --history, --visit-time and --landmarks.")
    if trained:
        return trained.visits is not None
    return config.uses_history or (not config.group and _has_periods(table))


def take_visits(table: Table[DataConfig], trained: Recipe | None) -> VisitTable:
    """`table` is left with a row for each subject, with the markers of their first visit, unless it is `--visits`."""
    config = table.config
    reading = trained.visits if trained else None
    if config.id is None:
        raise InputError(f"{table.source}: visits need the column of subjects. Name it with --id.")
    if config.history:
        if config.visits:
            raise InputError("A table of --visits is its own history. Join the other file to it, and drop --history.")
        visits = open_history(table, trained, reading)
        _add_first_values(table, visits)
        return visits
    if config.visits:
        return VisitTable.read(table, str(config.time))
    has_periods = _has_periods(table)
    visits = VisitTable.read(table, str(config.entry) if has_periods else _time_column(table, reading))
    table.set_columns(_last_period(table, visits, trained) if has_periods else _one_outcome(table, visits))
    table.drop(~table.frame.index.isin(visits.first_rows), "Visits after a subject's first, kept as their history")
    return visits


def open_history(table: Table[DataConfig], trained: Recipe | None, reading: VisitRecipe | None) -> VisitTable:
    """The file that `--history` names. Its times count from the `start` of the subjects in `table`."""
    config = table.config
    own = DataConfig.model_validate(
        config.model_dump(include={"missing", "keep", "categorical", "date_order", "time_unit"})
    )
    own = own.model_copy(update={"table": config.history, "encoding": config.encoding, "decimal": config.decimal})
    recipe = (trained or Recipe()).model_copy(update={"id": config.id})
    history, _ = open_subjects(own, recipe, table.notes)
    if history.config.id is None:
        raise InputError(f"{history.source} lacks the column of subjects, {config.id!r}. Name it so in both files.")
    ids = subject_ids(table)
    if ids.duplicated().any():
        raise InputError(
            f"{table.place(str(config.id), ids.duplicated())} repeats an id. With --history, keep one row a subject."
        )
    rows = pd.Index(ids).get_indexer(subject_ids(history))
    if (rows < 0).all():
        raise InputError(f"{history.source} and {table.source} share no id. Write the ids alike in both.")
    if config.start:
        history.set_columns({config.start: table.frame[config.start].iloc[rows].set_axis(history.frame.index)})
    if (rows < 0).any():
        table.note(f"Visits of subjects who are not in the table, which are not used: {(rows < 0).sum():,}.")
    history.frame = history.frame[rows >= 0]
    update = {"start": config.start, "visit_time": config.visit_time, "visits": config.visits}
    history.config = history.config.model_copy(update=update)
    return VisitTable.read(history, named_time_column(history, reading) or _no_time_column(history))


def named_time_column(table: Table[DataConfig], reading: VisitRecipe | None) -> str | None:
    if table.config.visit_time:
        return table.names.require(table.config.visit_time)
    return table.names.first([*([reading.time] if reading else []), *_USUAL_TIMES])


def _time_column(table: Table[DataConfig], reading: VisitRecipe | None) -> str:
    if not subject_ids(table).duplicated().any():
        raise InputError(f"{table.source} has one row for each subject. Give the file of their visits with --history.")
    name = named_time_column(table, reading) or likely_visit_time(table) or _no_time_column(table)
    if name in table.config.outcome_columns:
        raise InputError(
            f"Column {name!r} is both the outcome's time and the visit's. If each row has the status at that visit, "
            "give --visits and --landmarks in place of --visit-time."
        )
    table.note(f"The rows are visits, at the times in {name!r}.")
    return name


def _no_time_column(table: Table[DataConfig]) -> str:
    columns = listed(table.frame.columns, 30)
    raise InputError(f"Say which column of {table.source} has each visit's time, with --visit-time. It has: {columns}.")


def _has_periods(table: Table[DataConfig]) -> bool:
    config = table.config
    return bool(config.id and config.time and config.entry and period_starts(table, config.id) == config.entry)


def _add_first_values(table: Table[DataConfig], visits: VisitTable) -> None:
    """So that markers are chosen and screened like any column."""
    history = visits.table
    firsts = history.frame.loc[visits.first_rows].set_axis(visits.ids[visits.first_rows])
    new = [name for name in firsts if name != history.config.id and not table.names.find(name)]
    values = firsts[new].reindex(subject_ids(table)).set_axis(table.frame.index)
    table.set_columns({name: values[name] for name in new if name != visits.time_column})
    rows = pd.Series(visits.first_rows, firsts.index).reindex(subject_ids(table)).set_axis(table.frame.index)
    table.borrowed |= dict.fromkeys(new, (history.source, rows))


def _one_outcome(table: Table[DataConfig], visits: VisitTable) -> dict[str, pd.Series]:
    """The outcome may be on every row of a subject, or on one."""
    config = table.config
    columns = {}
    for name in [*config.outcome_columns, *filter(None, [config.entry, config.start])]:
        by_subject = table.frame[name].groupby(visits.ids)
        if (differs := by_subject.transform("nunique") > 1).any():
            raise InputError(
                f"{table.place(name, differs)} differ, though they are one subject's. Give each subject one outcome. "
                "If rows are periods, add --entry with their starts; if each has the status then, add --visits."
            )
        columns[name] = by_subject.transform("first")
    return columns


def _last_period(table: Table[DataConfig], visits: VisitTable, trained: Recipe | None) -> dict[str, pd.Series]:
    """Each subject's outcome is that of their last period. The periods must follow on from one another."""
    entry = str(table.config.entry)
    rows = read_times(table.quietly(), trained)[0].assign(subject=visits.ids).sort_values("entry", kind="stable")
    following = rows.groupby("subject")["entry"].shift(-1)[table.frame.index]
    rows = rows.loc[table.frame.index]
    if (is_apart := following.notna() & ~np.isclose(following, rows["time"], rtol=1e-9, atol=0)).any():
        raise InputError(
            f"{table.place(str(table.config.time), is_apart)} does not end where the subject's next row starts, in "
            f"{quoted(entry)}. Correct the gap or overlap, or keep only the rows before it."
        )
    if (goes_on := following.notna() & rows["cause"].notna()).any():
        raise InputError(
            f"{table.place(str(table.config.event), goes_on)} has an event, and the subject has later rows. "
            "Recurrent events are not modelled: keep each subject's rows up to the first event."
        )
    table.note("The rows are start-stop periods. Each row's values are taken as measured at its start.")
    last = table.frame[following.isna()].set_axis(visits.ids[following.isna()])
    last = last[~last.index.duplicated()].reindex(visits.ids).set_axis(table.frame.index)
    return {name: last[name] for name in table.config.outcome_columns}
