"""An `Outcome` from a table's columns."""

import re

import numpy as np
import pandas as pd

from survtrack.core.arrays import Flags, Floats
from survtrack.core.errors import InputError, listed
from survtrack.core.outcome import InvalidOutcomeError, Outcome
from survtrack.data.config import DataConfig

_EVENT_WORDS = {"1", "true", "yes", "dead", "deceased", "died", "event", "1:deceased"}
_CENSORED_WORDS = {"0", "false", "no", "alive", "living", "censored", "0:living"}
_MAY_BE_REVERSED = re.compile("censor|cnsr|alive|surviv(ed|or)", re.IGNORECASE)


def read_outcome(table: pd.DataFrame, config: DataConfig, notes: list[str]) -> Outcome:
    entry = _times(table[config.entry], config) if config.entry else None
    try:
        if config.time:
            happened = _event_flags(table[config.event], config, notes)
            return Outcome.right_censored(_times(table[config.time], config), happened, entry, config.time_unit)
        bounds = _times(table[config.left], config), _times(table[config.right], config)
        return Outcome.interval(*bounds, entry, config.time_unit)
    except InvalidOutcomeError as error:
        columns = listed(repr(name) for name in (config.time, config.left, config.right, config.entry) if name)
        raise InputError(
            f"{config.table}, column {columns}: {error.problem} in data row {listed(error.rows + 1)}. "
            "Correct or remove those rows."
        ) from None


def _times(column: pd.Series, config: DataConfig) -> Floats:
    times = pd.to_numeric(column.astype(object), errors="coerce")
    unreadable = np.flatnonzero(times.isna() & column.notna())
    if len(unreadable):
        raise InputError(
            f"{config.table}, column {column.name!r}: data row {unreadable[0] + 1} has "
            f"{column.iloc[unreadable[0]]!r}, which is not a number. Correct the cell."
        )
    return times.to_numpy(float, na_value=np.nan)


def _event_flags(column: pd.Series, config: DataConfig, notes: list[str]) -> Flags:
    place = f"{config.table}, column {column.name!r}"
    if column.isna().any():
        rows = listed(np.flatnonzero(column.isna()) + 1)
        raise InputError(f"{place}: the status is missing in data row {rows}. Fill in or remove those rows.")
    words = column.map(_word).astype(str)
    counts = words.value_counts()
    seen = listed(f"{word} ({count} rows)" for word, count in counts.items())
    if config.event_value is not None:
        meaning_event = {_word(config.event_value)}
    else:
        meaning_event = _EVENT_WORDS
        is_flag = counts.index.isin(["0", "1", "true", "false", "yes", "no"]).all()
        if not counts.index.isin(_EVENT_WORDS | _CENSORED_WORDS).all() or (
            is_flag and _MAY_BE_REVERSED.search(str(column.name))
        ):
            raise InputError(f"{place} holds {seen}. Say which means that the event happened with --event-value.")
    happened = words.isin(meaning_event).to_numpy()
    if not happened.any():
        raise InputError(f"{place} holds {seen}, so nobody has the event. Check --event and --event-value.")
    notes.append(f"The event is {column.name} = {listed(column[happened].unique())}; all else is censored.")
    return happened


def _word(value: object) -> str:
    return str(value).strip().casefold().removesuffix(".0")
