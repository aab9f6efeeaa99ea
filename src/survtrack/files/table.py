"""A table while it is being read: its cells on demand as labels, numbers or dates, and a count of the rows dropped."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from survtrack.core.arrays import Flags, Floats, as_vector
from survtrack.core.errors import InputError, listed
from survtrack.files.cells import dates, durations
from survtrack.files.cells.labels import one_spelling, texts
from survtrack.files.cells.numbers import NO_NUMBER, Readings, readings, winning_mark
from survtrack.files.names import Names, name_key
from survtrack.files.options import ReadOptions


@dataclass(frozen=True)
class Step:
    """A step from a file's rows to the subjects analysed. `count` rows remain after it took `left_out` away."""

    description: str
    count: int
    left_out: int = 0


@dataclass(frozen=True, eq=False)
class Times:
    """A column of times, in `unit` if the file shows one. Dates are days since 1970."""

    values: Floats
    unit: str | None
    is_date: bool = False


class NotANumberError(InputError):
    """A column of numbers has a cell that is none."""


class Table[Options: ReadOptions]:
    """`frame` holds the cells as the file has them, and its index counts the file's data rows from 0.

    Columns are cleaned only when asked for, so that a fault in a column that is not used stops nothing.
    """

    def __init__(self, frame: pd.DataFrame, source: str, config: Options, notes: list[str], sep: str = ",") -> None:
        self.frame = frame
        self.source = source
        self.config = config
        self.notes = notes
        self.sep = sep
        self.whole = frame
        self.names = Names(frame.columns, source)
        self.flow = [Step("Rows in the file", len(frame))]
        # The columns that the file's format itself calls categories.
        self.factors: list[str] = []
        # For a column that was taken from another file: that file, and each row's own there.
        self.borrowed: dict[str, tuple[str, pd.Series]] = {}

    def __len__(self) -> int:
        return len(self.frame)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def quietly(self) -> Self:
        """The table as it is now, for a look that leaves no note."""
        other = copy.copy(self)
        other.notes = []
        return other

    def set_columns(self, columns: Mapping[str, pd.Series]) -> None:
        self.frame = self.frame.assign(**columns)
        self.names = Names(self.frame.columns, self.source)

    def drop(self, rows: Flags | pd.Series, why: str) -> None:
        if count := int(rows.sum()):
            self.frame = self.frame[~np.asarray(rows)]
            self.flow.append(Step(why, len(self), count))
        if not len(self):
            steps = listed(f"{step.description} ({step.left_out:,})" for step in self.flow[1:]) or "It has none"
            raise InputError(f"{self.source}: no row is left. {steps}. Check the file and the options.")

    def place(self, name: str, rows: Flags | pd.Series) -> str:
        source = self.source
        numbers = self.frame.index[np.asarray(rows)]
        if name in self.borrowed:
            source, own_rows = self.borrowed[name]
            numbers = pd.Index(own_rows[numbers].dropna().astype(int))
        return f"{source}, column {name!r}: data row {listed(numbers + 1)}"

    def missing(self, name: str) -> list[str]:
        """The user's spellings of missing that hold for a column: `999` in all of them, and `age=999` in one."""
        spellings = []
        for given in self.config.missing:
            column, _, spelling = given.partition("=")
            spellings.append(spelling.strip() if spelling and name_key(column) == name_key(name) else given)
        return spellings

    def texts(self, name: str) -> pd.Series:
        return texts(self.frame[name], self.missing(name))

    def labels(self, name: str, known: Sequence[str] = ()) -> pd.Series:
        typed = texts(self.frame[name], self.missing(name), known)
        merged = one_spelling(typed, known)
        if len(merged.cat.categories) < len(typed.cat.categories):
            self.note(f"Column {name!r}: labels that differ only in letter case or form are read as one.")
        return merged

    def numbers(self, name: str) -> Floats:
        """A bound such as >1700 counts as that number, and a unit that all cells share is ignored."""
        column = self.frame[name]
        if column.dtype.kind == "m":
            return as_vector(column, name, unit="days")
        values = column.to_numpy(float, na_value=np.nan) if column.dtype.kind in "biuf" else self._parsed(name)
        return np.where(np.isin(values, readings(self.missing(name)).point), np.nan, values)

    def _parsed(self, name: str) -> Floats:
        column = self._quantities(name)
        found = readings(column.cat.categories.tolist())
        codes = column.cat.codes.to_numpy()
        values = found.values(self._decimal_mark(column, found))
        units = pd.Series(found.units, dtype=object).str.removesuffix("s").to_numpy()
        unit = pd.Series(units[codes[codes >= 0]]).mode().get(0)
        self._refuse(column, np.isnan(values) | (units != unit), "a number", NotANumberError)
        if unit:
            self.note(f"Column {name!r} is read as numbers, without their unit.")
        if found.bounded.any():
            count = np.append(found.bounded, False)[codes].sum()
            self.note(f"Column {name!r}: values given as a limit, like >100, are read as that limit ({count:,}).")
        return np.append(values, np.nan)[codes]

    def holds_dates(self, name: str) -> bool:
        column = self.frame[name]
        if column.dtype.kind in "iuf":
            may_be_dates = dates.may_be_packed(column.to_numpy(float, na_value=np.nan))
        else:
            may_be_dates = column.dtype.kind == "O"
        if may_be_dates:
            return dates.look_like_dates(self.texts(name).cat.categories.tolist())
        return column.dtype.kind == "M"

    def times(self, name: str) -> Times:
        """A column of numbers, durations or dates, with the unit that its type or its cells show."""
        kind = self.frame[name].dtype.kind
        if self.holds_dates(name):
            return Times(self._days(name), "days", is_date=True)
        if kind != "O":
            return Times(self.numbers(name), "days" if kind == "m" else None)
        column = self._quantities(name)
        labels = column.cat.categories.tolist()
        found = readings(labels)
        if found.is_number.all() and len(set(found.units)) <= 1:
            unit, share = durations.unit_of(found.units[0]) if labels else (None, 1.0)
            return Times(self.numbers(name) * share, unit)
        if not durations.look_like_durations(labels):
            return Times(self.numbers(name), None)
        values, unit = durations.amounts(labels, self._decimal_mark(column, found))
        self._refuse(column, np.isnan(values), "a length of time with its unit")
        return Times(np.append(values, np.nan)[column.cat.codes], unit)

    def moments(self, name: str) -> Floats:
        """Numbers as they are, and dates as days since 1970."""
        return self._days(name) if self.holds_dates(name) else self.numbers(name)

    def _quantities(self, name: str) -> pd.Series:
        return texts(self.frame[name], [*self.missing(name), *NO_NUMBER])

    def _days(self, name: str) -> Floats:
        if self.frame[name].dtype.kind == "M":
            days = dates.since_epoch(self.frame[name])
            return np.where(self.texts(name).isna(), np.nan, days) if self.config.missing else days
        column = self._quantities(name)
        labels = column.cat.categories.tolist()
        orders = {self.config.date_order} if self.config.date_order else dates.possible_orders(labels)
        orders = self._date_orders if len(orders) == 2 else orders
        order = str(min(orders, default="dmy"))
        values = dates.days(labels, order)
        if len(orders) != 1:
            differs = np.abs(values - dates.days(labels, "mdy")) > 0
            self._refuse(column, differs, "plainly day-first or month-first", remedy="Give --date-order dmy or mdy.")
        swapped = dates.days(labels, "mdy" if order == "dmy" else "dmy") if np.isnan(values).any() else values
        remedy = "Its month would be above 12. Check --date-order, and write all dates in one order."
        self._refuse(column, np.isnan(values) & ~np.isnan(swapped), f"a date in the order {order}", remedy=remedy)
        self._refuse(column, np.isnan(values), "a date")
        return np.append(values, np.nan)[column.cat.codes]

    def _decimal_mark(self, column: pd.Series, found: Readings) -> str:
        mark = self.config.decimal or winning_mark(found.votes)
        if mark or not found.ambiguous.any():
            return mark or "."
        has_commas = column.cat.categories[found.ambiguous].str.contains(",").any()
        if not has_commas and (self.sep == "," or (self.sep != ";" and not self._file_mark)):
            return "."
        if not self._file_mark:
            self._refuse(column, found.ambiguous, "plainly a decimal or thousands", remedy="Give --decimal . or ,")
        return str(self._file_mark)

    @cached_property
    def _file_mark(self) -> str | None:
        """The decimal mark that the file's columns of numbers show, unless they disagree."""
        marks = {"."} if (self.whole.select_dtypes("floating") % 1 > 0).any(axis=None) else set()
        for labels in self._some_labels:
            found = readings(labels[:200])
            marks.add((winning_mark(found.votes) or "") if found.is_number.all() else "")
        marks.discard("")
        return marks.pop() if len(marks) == 1 else None

    @cached_property
    def _date_orders(self) -> set[str]:
        columns = filter(dates.look_like_dates, self._some_labels)
        return dates.possible_orders([label for labels in columns for label in labels])

    @cached_property
    def _some_labels(self) -> list[list[str]]:
        head = self.whole.select_dtypes(exclude=["number", "datetime"]).iloc[:5000, :500]
        return [texts(head[name], self.missing(name)).cat.categories.tolist() for name in head]

    def _refuse(
        self, column: pd.Series, bad: Flags, what: str, error: type[InputError] = InputError, remedy: str = ""
    ) -> None:
        """`bad` flags labels of `column`."""
        rows = np.append(bad, False)[column.cat.codes]
        if rows.any():
            first = np.arange(len(rows)) == rows.argmax()
            remedy = remedy or "Correct the cell, or name the text with --missing."
            cell = column[first].iloc[0][:60]
            raise error(f"{self.place(str(column.name), first)} has {cell!r}, which is not {what}. {remedy}")
