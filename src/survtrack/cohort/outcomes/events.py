"""Which values of a status column mean the event, which mean none, and which are competing causes."""

import difflib
import re
import shlex
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.outcomes import labels as meaning
from survtrack.cohort.outcomes.cross_checks import contradicting_column
from survtrack.cohort.outcomes.labels import label_key
from survtrack.cohort.recipe import Recipe
from survtrack.cohort.stand_ins import missing_option
from survtrack.core.errors import InputError, listed
from survtrack.core.privacy import FEWEST_SUBJECTS, RARE
from survtrack.files.cells.codes import USUAL_CODES
from survtrack.files.cells.labels import one_spelling, texts
from survtrack.files.cells.numbers import readings
from survtrack.files.names import name_key
from survtrack.files.options import split_names
from survtrack.files.table import Table

_ALIKE = 0.8


@dataclass(frozen=True, eq=False)
class Status:
    """The labels of a status `column`, sorted into those of the event and those of competing causes."""

    column: pd.Series
    events: list[str]
    competing: list[str]

    @property
    def happened(self) -> pd.Series:
        """1 where the event happened, 0 where it did not, and NaN where the status is missing."""
        return self.column.isin(self.events).astype(float).where(self.column.notna())

    @property
    def cause(self) -> pd.Series:
        """Each row's label, where it is that of the event or of a competing cause."""
        return self.column.astype(object).where(self.column.isin([*self.events, *self.competing]))


def read_status(table: Table[DataConfig], name: str, trained: Recipe | None, stages: Collection[str] = ()) -> Status:
    """`stages` are labels after which follow-up goes on, so that they are no competing causes."""
    column = one_spelling(table.texts(name))
    censored = _censored_labels(table, column, trained)
    events = _event_labels(table, column, censored)
    others = [label for label in column.cat.categories if label not in events]
    if trained and not trained.causes and trained.censored == table.config.censored:
        # The model was trained with every other value as no event.
        competing = []
    elif _listed_as_censored(table, name):
        # A digit may stand for anything, but a word such as `alive` is never a cause.
        unlisted = [label for label in others if label not in censored]
        competing = [label for label in unlisted if label.isdigit() or not meaning.means_no_event(label)]
    else:
        competing = _plainly_competing(table, column, others, trained, stages)
    status = Status(column, events, competing)
    if table.config.event_value is None and (other := contradicting_column(table, status.happened)):
        raise InputError(
            f"{_holds(table, column)}. By column {other!r}, the rows with {listed(events)} are the living. "
            "Say which value means that the event happened with --event-value."
        )
    table.note(_described(status))
    return status


def read_competing_flag(table: Table[DataConfig], name: str, trained: Recipe | None) -> pd.Series:
    """1 where the competing event happened, 0 where it did not, and NaN where that is not known."""
    column = one_spelling(table.texts(name))
    labels = column.cat.categories
    if labels.empty:
        raise InputError(f"{_holds(table, column)}. Check --competing-event.")
    if _listed_as_censored(table, name):
        none = _censored_labels(table, column, trained)
    else:
        none = list(filter(meaning.means_no_event, labels))
        if not meaning.is_plain_status(column) and _is_in_doubt(column, labels):
            option = shlex.quote(f"{name}=VALUE")
            raise InputError(f"{_holds(table, column)}. Say which means no competing event with --censored {option}.")
    return (~column.isin(none)).astype(float).where(column.notna())


def values_in_use(table: Table[DataConfig], given: str) -> str:
    """Those of another cohort's event values that this one has. It may well lack a rare one."""
    wanted = _listed_values(table, str(table.config.event), given)
    return ",".join(value for value, is_used in wanted.items() if is_used) or given


def needs_censored(column: pd.Series) -> bool:
    """Whether `--censored` would be asked for, whichever label is the event."""
    labels = column.cat.categories
    return len(labels) > 2 and _is_in_doubt(column, labels)


def _event_labels(table: Table[DataConfig], column: pd.Series, censored: list[str]) -> list[str]:
    given = table.config.event_value
    labels = column.cat.categories
    uncensored = [label for label in labels if label not in censored]
    if given is not None:
        wanted = _listed_values(table, str(column.name), given)
        if absent := [repr(value) for value, is_used in wanted.items() if not is_used]:
            raise InputError(
                f"{_holds(table, column)}, and no row has {listed(absent)}. Check --event and --event-value."
            )
        events = [label for label in labels if label_key(label) in map(label_key, wanted)]
    elif censored and len(uncensored) == 1:
        events = uncensored
    elif meaning.is_plain_status(column):
        events = list(filter(meaning.means_event, labels))
    else:
        raise InputError(f"{_holds(table, column)}. Say which means that the event happened with --event-value.")
    if not events:
        raise InputError(f"{_holds(table, column)}, so nobody has the event. Check --event and --event-value.")
    if both := [label for label in events if label in censored]:
        raise InputError(f"{listed(both)} cannot mean both the event and none. Check --event-value and --censored.")
    return events


def _listed_as_censored(table: Table[DataConfig], name: str) -> list[str]:
    """The values of `--censored` for one column: `death=1` is for the competing event's, and `0` for the event's."""
    second = table.config.competing_event
    values = []
    for given in table.config.censored:
        prefix, _, value = given.partition("=")
        if second and value and name_key(prefix) == name_key(second):
            values += [value.strip()] if name == second else []
        elif name != second:
            values.append(given)
    return values


def _censored_labels(table: Table[DataConfig], column: pd.Series, trained: Recipe | None) -> list[str]:
    """The labels that `--censored` lists. One that holds a comma is listed as its parts."""
    given = _listed_as_censored(table, str(column.name))
    if not given:
        return []
    keys = set(map(label_key, given))
    found = {}
    for label in {*column.cat.categories, *texts(table.whole[column.name]).cat.categories}:
        parts = {label_key(label)} if label_key(label) in keys else set(map(label_key, split_names(label)))
        if parts <= keys:
            found[label] = parts
    absent = [repr(value) for value in given if not any(label_key(value) in parts for parts in found.values())]
    # What the training cohort or a source lists, this file may well lack.
    is_carried = trained is not None and trained.censored == table.config.censored
    if absent and not is_carried and table.config.source in (None, "none"):
        raise InputError(f"{_holds(table, column)}, and no row has {listed(absent)}. Check --censored.")
    return list(found)


def _plainly_competing(
    table: Table[DataConfig], column: pd.Series, others: list[str], trained: Recipe | None, stages: Collection[str]
) -> list[str]:
    """Those of the labels other than the event's that are competing causes, where `--censored` does not say."""
    if trained and not trained.causes:
        return []
    causes = [label for label in others if not meaning.means_no_event(label) and label not in stages]
    known = set(map(label_key, trained.causes[1:])) if trained else set()
    if all(label_key(label) in known for label in causes):
        return causes
    # A filter may have taken away the rows with no event, so the whole file is asked.
    filtered_out = _filtered_labels(table, column)
    if len(others) == 1 and not any(map(meaning.means_no_event, filtered_out)):
        return []
    if table.config.visits and all(meaning.tells_of_death([label]) for label in causes):
        return causes
    if stand_ins := _stand_ins(causes):
        raise InputError(
            f"{_holds(table, column)}. If {listed(stand_ins)} stands for an unknown status, add "
            f"{missing_option({str(column.name): stand_ins})}. Otherwise list the values that mean no event with "
            "--censored; any other is a competing cause."
        )
    if slip := _misspelling(column, causes):
        raise InputError(
            f"{_holds(table, column)}. If {slip[0]!r} means {slip[1]!r}, correct it. If it is a competing cause of its "
            "own, list the values that mean no event with --censored."
        )
    if table.config.visits or _is_in_doubt(column, [*others, *filtered_out]):
        raise InputError(
            f"{_holds(table, column)}. List the values that mean no event with --censored. "
            "Any other but the event's is a competing cause, such as a death before the event."
        )
    return causes


def _filtered_labels(table: Table[DataConfig], column: pd.Series) -> list[str]:
    if not table.config.where:
        return []
    whole = texts(table.whole[column.name], table.missing(str(column.name)))
    return [label for label in whole.cat.categories if label not in column.cat.categories]


def _is_in_doubt(column: pd.Series, labels: Collection[str]) -> bool:
    """Whether the labels fail to show which of them mean no event."""
    none = list(filter(meaning.means_no_event, labels))
    if all(map(meaning.is_flag, none)) and meaning.may_be_reversed(str(column.name)):
        return True
    return not none or any(meaning.may_mean_no_event(label) for label in labels if label not in none)


def _stand_ins(labels: list[str]) -> list[str]:
    """Codes such as 9 and -1, unless the causes are numbered up to them."""
    numbers = readings(labels).point
    is_code = np.isin(numbers, USUAL_CODES) & ((numbers < 0) | ~np.isin(numbers - 1, numbers))
    return [label for label, flag in zip(labels, is_code, strict=True) if flag]


def _misspelling(column: pd.Series, causes: list[str]) -> tuple[str, str] | None:
    """A rare label and a common one that is spelled nearly alike. `C18` and `C19` differ on purpose."""
    counts = column.value_counts()
    common = {label_key(label): label for label in counts.index[counts >= FEWEST_SUBJECTS]}
    for label in causes:
        if counts[label] < FEWEST_SUBJECTS and not re.search(r"\d", label):
            for key in difflib.get_close_matches(label_key(label), common, n=1, cutoff=_ALIKE):
                return label, common[key]
    return None


def _described(status: Status) -> str:
    counts = status.column.value_counts()

    def shown(labels: Iterable[str]) -> str:
        # Notes are shared, and a rare label that is no usual word for a status may tell of one subject.
        names = (label if counts[label] >= FEWEST_SUBJECTS or meaning.is_usual(label) else RARE for label in labels)
        return listed(dict.fromkeys(names))

    none = [label for label in status.column.cat.categories if label not in (*status.events, *status.competing)]
    text = f"An event is a row with {status.column.name} = {listed(status.events)}"
    return f"{text}; {shown(none)} means none." if none else f"{text}."


def _holds(table: Table[DataConfig], column: pd.Series) -> str:
    seen = listed(f"{label[:40]} ({count} rows)" for label, count in column.value_counts().items())
    return f"{table.source}, column {column.name!r} holds {seen or 'nothing'}"


def _listed_values(table: Table[DataConfig], name: str, given: str) -> dict[str, bool]:
    """Each value, and whether any row of the file has it, filtered out or not. A label may itself hold a comma."""
    used = set(map(label_key, texts(table.whole[name]).cat.categories))
    values = [given] if label_key(given) in used else filter(None, map(str.strip, given.split(",")))
    return {value: label_key(value) in used for value in values}
