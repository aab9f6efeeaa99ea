"""Which values of a status column mean that the event happened."""

import re

import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.outcomes.cross_checks import contradicting_column
from survtrack.core.errors import InputError, listed
from survtrack.core.privacy import FEWEST_SUBJECTS, RARE
from survtrack.files.cells.labels import one_spelling, spelling_key, texts, tidy
from survtrack.files.table import Table

_YES = "1|true|yes|y"
_NO = "0|false|no|n"
_EVENT = re.compile(rf"{_YES}|dead|deceased|died|death|event|1:.*")
_CENSORED = re.compile(rf"{_NO}|alive|living|censor(ed)?|no event|0:.*")
_MAY_BE_REVERSED = re.compile("censor|cnsr|alive|living|free|surviv(ed|or)", re.IGNORECASE)


def is_plain_status(column: pd.Series) -> bool:
    """Whether the labels and the column's name leave no doubt about which is the event."""
    keys = list(map(_key, column.cat.categories))
    is_flag = all(re.fullmatch(f"{_YES}|{_NO}", key) for key in keys)
    known = all(_EVENT.fullmatch(key) or _CENSORED.fullmatch(key) for key in keys)
    return known and not (is_flag and _MAY_BE_REVERSED.search(str(column.name)))


def read_status(table: Table[DataConfig], name: str) -> pd.Series:
    """1 where the event happened, 0 where it did not, and NaN where the status is missing."""
    column = one_spelling(table.texts(name))
    given = table.config.event_value
    keys = {label: _key(label) for label in column.cat.categories}
    seen = listed(f"{label[:40]} ({count} rows)" for label, count in column.value_counts().items()) or "nothing"
    place = f"{table.source}, column {name!r}"
    if given is None:
        if not is_plain_status(column):
            raise InputError(f"{place} holds {seen}. Say which means that the event happened with --event-value.")
        events = [label for label, key in keys.items() if _EVENT.fullmatch(key)]
    else:
        wanted = _listed_values(table, name, given)
        if absent := [repr(value) for value, is_used in wanted.items() if not is_used]:
            raise InputError(f"{place} holds {seen}, and no row has {listed(absent)}. Check --event and --event-value.")
        events = [label for label, key in keys.items() if key in map(_key, wanted)]
    if not events:
        raise InputError(f"{place} holds {seen}, so nobody has the event. Check --event and --event-value.")
    status = column.isin(events).astype(float).where(column.notna())
    if given is None and (other := contradicting_column(table, status)):
        raise InputError(
            f"{place} holds {seen}. By column {other!r}, the rows with {listed(events)} are the living. "
            "Say which value means that the event happened with --event-value."
        )
    # Notes are shared, and a rare label that is no usual word for a status may tell of one subject.
    counts = column.value_counts()
    is_private = {label: counts[label] < FEWEST_SUBJECTS and not _is_usual(key) for label, key in keys.items()}
    shown = {label: RARE if is_private[label] else label for label in keys}
    others = listed(dict.fromkeys(shown[label] for label in keys if label not in events))
    table.note(f"An event is a row with {name} = {listed(events)}" + (f"; {others} means none." if others else "."))
    return status


def values_in_use(table: Table[DataConfig], given: str) -> str:
    """Those of another cohort's event values that this one has. It may well lack a rare one."""
    wanted = _listed_values(table, str(table.config.event), given)
    return ",".join(value for value, is_used in wanted.items() if is_used) or given


def _listed_values(table: Table[DataConfig], name: str, given: str) -> dict[str, bool]:
    """Each value, and whether any row of the file has it, filtered out or not. A label may itself hold a comma."""
    used = set(map(_key, texts(table.whole[name]).cat.categories))
    values = [given] if _key(given) in used else filter(None, map(str.strip, given.split(",")))
    return {value: _key(value) in used for value in values}


def _is_usual(key: str) -> bool:
    return key.isdigit() or bool(_EVENT.fullmatch(key) or _CENSORED.fullmatch(key))


def _key(label: str) -> str:
    return re.sub(r"(?<=\d)[.,]0+$", "", spelling_key(tidy(label)).casefold())
