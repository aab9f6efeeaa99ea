"""Guesses at the options that a table needs, from its columns' names and values. They are shown, never applied."""

import re
import shlex
from itertools import product

from survtrack.cohort.config import DataConfig
from survtrack.cohort.covariates.endpoints import matching_flag
from survtrack.cohort.outcomes.labels import is_plain_status
from survtrack.files.cells.numbers import readings
from survtrack.files.names import words
from survtrack.files.table import Table

_TIME = r"time|days|months|years|weeks|surv|duration|follow|(^|_)(os|t|fu|tte|aval|tenure)(_|$)"
_EVENT = r"status|event|dea(d|th)|died|cens|cnsr|delta|fstat|fustat|outcome|relaps|recur|progress|(^|_)(os|dem)$"
_LEFT = r"(^|_)(l|left|lower|lo|ltime|time1)(_|$)"
_RIGHT = r"(^|_)(r|u|right|upper|hi|rtime|time2)(_|$)"
_START = r"start|diagnos|(^|_)dx|enrol|random|baseline|entry|surgery|index"
_END = r"end|exit|last|follow|contact|seen|censor"
_MOST_COLUMNS = 300
_ID = r"(^|_)(id|rid|subject|patient)$"


def suggested_options(table: Table[DataConfig]) -> list[str]:
    """Up to three sets of options, the likeliest first."""

    def named(pattern: str) -> list[str]:
        return [name for name in table.frame if re.search(pattern, words(name)) and table.frame[name].notna().any()]

    def times(pattern: str) -> list[str]:
        return [name for name in named(pattern)[:30] if _holds_times(table, name)]

    def dates(pattern: str) -> list[str]:
        return [name for name in named(pattern)[:30] if table.holds_dates(name)]

    events = [name for name in named(_EVENT)[:30] if 2 <= table.labels(name).nunique() <= 3]
    found = [{"time": time, "event": event} for time, event in _pairs(table, times(_TIME), events)]
    found += [{"left": left, "right": right} for left, right in product(times(_LEFT), times(_RIGHT))]
    for start, end in product(dates(_START), dates(_END)):
        found += [{"start": start, "time": death, "last-seen": end} for death in dates("death|event") if death != end]
        found += [{"start": start, "time": end, "event": event} for event in events]
    ids = [table.config.id] if table.config.id else named(_ID)
    if ids and table.texts(ids[0]).nunique() < 0.8 * len(table):
        moments = [*dates("date|visit"), *times(f"visit|^age$|{_TIME}")]
        moments = [when for when in moments if _differs_in_each_row(table, when, ids[0])]
        # A time that a subject's rows share is an outcome's own, and no visit's.
        shared = [options for options in found if "time" in options and options["time"] not in moments]
        found = shared or [{"visits": "", "time": when, "event": event} for when, event in product(moments, events)]
    return [_typed(table, {"id": ids[0], **options} if ids else options) for options in found[:3]]


def _pairs(table: Table[DataConfig], times: list[str], events: list[str]) -> list[tuple[str, str]]:
    """A time or a flag that has its match goes with no other."""
    columns = table.frame.columns.tolist()
    flags = [name for name in columns[:_MOST_COLUMNS] if name in events or table.frame[name].nunique() == 2]
    matched = {time: flag for time in times if (flag := matching_flag(time, flags, columns))}
    rest = product([time for time in times if time not in matched], [e for e in events if e not in matched.values()])
    likeliest_first = sorted(matched.items(), key=lambda pair: pair[1] not in events)
    return likeliest_first + sorted(rest, key=lambda pair: -len(_parts(pair[0]) & _parts(pair[1])))


def _differs_in_each_row(table: Table[DataConfig], name: str, subject: str) -> bool:
    return bool(table.frame[[subject, name]].dropna().duplicated().mean() < 0.05)


def _parts(name: str) -> set[str]:
    return set(words(name).split("_"))


def _holds_times(table: Table[DataConfig], name: str) -> bool:
    labels = table.texts(name).cat.categories[:200].tolist()
    return bool(len(labels) > 3 and readings(labels).is_number.mean() > 0.9)


def _typed(table: Table[DataConfig], options: dict[str, str]) -> str:
    text = " ".join(f"--{key} {shlex.quote(name)}" if name else f"--{key}" for key, name in options.items())
    asks = "event" in options and not is_plain_status(table.labels(options["event"]))
    return f"{text} --event-value VALUE" if asks else text
